// Step 5: a recorded run of gradient descent, played back frame by frame.

import {
  action,
  button,
  choice,
  legend,
  onClick,
  plot,
  readouts,
  show,
  slider,
} from "../controls.js";
import { downloads, mountDownloads } from "../download.js";
import { fromTraining, kinkOf, toPolyline } from "../network.js";
import { titleOf } from "../notation.js";
import { clamp, counted, extent, grouped, nearest, short } from "../numbers.js";
import { mountPicker, picker } from "../picker.js";
import { Plot } from "../plot.js";
import { isLive, settings } from "../source.js";
import { set, state } from "../state.js";
import { axesOf, drawFit } from "../target.js";
import { powerTicks, stepTicks } from "../ticks.js";

const LAST_FRAME = settings.frameSteps.length - 1;
const STEP_RANGE = [1, settings.frameSteps.at(-1) + 1];
const FRAME_TIME = 70; // milliseconds
const FAILURES = {
  diverged: (step) => `This run diverges at step ${grouped(step)}: each step overshoots further.`,
  dead: () => "Every unit dies in this run, so the network ends as a flat line.",
  overshot: () => "This run keeps overshooting, and ends with more error than a flat line has.",
};

export const methods = choice("method", "Training method", {
  plain: "Plain descent",
  adam: "Adam",
});

export const name = "Training";
export const title = "Training moves the kinks";
export const story = `
  <p>Set the kinks free. Gradient descent starts from random weights and nudges them all, again and
  again, in the direction that lowers the error. Watch where the kinks go.</p>
  <p>A kink can also slide off the end and leave its unit off everywhere. That unit is
  <em>dead</em>: it gets no gradient, so nothing brings it back. Press Play. Then raise the
  learning rate, and see how many die.</p>`;
export const figure = `${picker}
  <div class="results">
    <div class="row transport">
      ${button("play", "Play", "primary")}${button("step", "Step")}
      ${slider("frame", "Training step", { max: LAST_FRAME })}
    </div>
    <div class="columns training">
      <div>${legend({ truth: "target", trained: "network", "dead cross": "a unit dies" })}${plot("fit", "short")}</div>
      <div>${plot("tracks", "medium")}</div>
      <div>${plot("loss", "medium")}</div>
    </div>
  </div>`;
export const controls = `
  ${slider("width", "Units", { values: settings.widths })}
  ${slider("rate", "Learning rate", { values: settings.rates })}
  <div class="alert row" data-failure hidden><span role="alert" data-show="failure"></span>${button("recover", "Train again, more gently")}</div>
  <div class="alert row" data-unsaved hidden><span>This saved copy has runs of ${settings.widths.join(", ")} units, at the rates ${settings.rates.join(", ")}, with ${counted(settings.seeds, "seed")}.</span>${button("nearest", "Show the nearest run")}</div>
  <div class="row">${methods}${button("reseed", "New start")}</div>
  ${readouts({ error: "Mean squared error", dead: "Dead units", seed: "Seed" })}
  ${downloads}`;

/** The run nearest to the chosen one among those that this page can show. */
const nearestHeld = () => ({
  width: nearest(settings.widths, state.width),
  rate: nearest(settings.rates, state.rate),
  seed: Math.min(state.seed, settings.seeds),
});

export function mount(root) {
  const charts = ["fit", "tracks", "loss"].map((each) => new Plot(root, each));
  const pick = mountPicker(root);
  let run = null; // {target, answer}, kept until the next one has a frame to show
  let shown = null;
  let timer = 0;
  mountDownloads(root, () => shown);

  const position = () => Math.min(state.frame, run.answer.items.length - 1);
  const hasEnded = () => run?.answer.done && position() === run.answer.items.length - 1;
  const advance = () =>
    run && position() + 1 < run.answer.items.length && set({ frame: position() + 1 });
  function pause() {
    clearInterval(timer);
    timer = 0;
  }
  function play(changes) {
    pause();
    timer = setInterval(() => (root.isConnected ? advance() : pause()), FRAME_TIME);
    set(changes);
  }
  function restart(changes) {
    run = null;
    play({ ...changes, frame: 0 });
  }
  onClick(root, {
    play: () => (timer ? (pause(), set({})) : play(hasEnded() ? { frame: 0 } : {})),
    step: () => (pause(), advance() || set({})),
    reseed: () => restart({ seed: (state.seed % settings.seeds) + 1 }),
    nearest: () => set(nearestHeld()),
    recover: () =>
      restart({
        rate:
          settings.rates.findLast((r) => r < state.rate && r <= settings.sweepRate) ?? state.rate,
      }),
  });
  function change(changes) {
    if ("frame" in changes) pause();
    set(changes);
  }

  function draw() {
    const { width, seed, rate, method } = state;
    const { target, answers, busy } = pick(["training", { width, seed, rate, method }]);
    if (target && answers[0].items.length) run = { target, answer: answers[0] };
    if (hasEnded()) pause();
    action(root, "play").textContent = timer ? "Pause" : hasEnded() ? "Replay" : "Play";
    const ending = answers[0]?.items.at(-1);
    const isHeld =
      isLive || Object.entries(nearestHeld()).every(([key, held]) => held === state[key]);
    root.querySelector("[data-unsaved]").hidden = isHeld;
    root.querySelector("[data-failure]").hidden = !ending?.failure;
    show(root, { failure: FAILURES[ending?.failure]?.(ending.step) ?? "" });
    if (!run) return { busy, readings: { frame: "0" } };

    const frames = run.answer.items.slice(0, position() + 1);
    const frame = frames.at(-1);
    const network = fromTraining(frame.weights, run.target);
    shown = {
      target: run.target,
      network,
      polyline: toPolyline(network, ...run.target.interval),
    };
    show(root, {
      error: short(frame.error),
      dead: `${frame.dead.length} of ${network.units.length}`,
      seed,
    });
    drawNetwork(charts[0], shown);
    drawTracks(charts[1], run.target, frames);
    drawLoss(charts[2], run, frames);
    return { busy, readings: { frame: grouped(frame.step) } };
  }
  return { draw, change };
}

/** The target's axes, with shaded room on both sides for kinks to leave into. */
function begin(chart, target, label, own = {}) {
  const axes = axesOf(target, 0.06);
  chart.begin({ x: { ...axes.x, ...own.x }, y: { ...axes.y, ...own.y }, label });
  target.interval.forEach((end, side) => chart.band(axes.x.range[side], end, "shade"));
  return axes.x.range;
}

function drawNetwork(chart, { target, polyline, network }) {
  begin(chart, target, `The target, and a network of ${counted(network.units.length, "unit")}`);
  drawFit(chart, target, polyline, "trained");
}

function drawTracks(chart, target, frames) {
  const { dead } = frames.at(-1);
  const view = begin(
    chart,
    target,
    `The track of each kink. ${counted(dead.length, "unit")} dead.`,
    {
      x: { title: titleOf(target.xAxis) },
      y: {
        range: STEP_RANGE.toReversed(),
        log: true,
        ticks: stepTicks,
        title: "Where each kink is, step by step",
      },
    },
  );
  const kinks = frames.map(({ weights }) =>
    fromTraining(weights, target).units.map((u) => kinkOf(u) || 0),
  );
  const [living, deaths] = [
    { x: [], y: [] },
    { x: [], y: [] },
  ];
  kinks[0].forEach((_, j) => {
    const isDead = dead.includes(j);
    const last = isDead
      ? frames.findLastIndex((frame) => !frame.dead.includes(j)) + 1
      : frames.length - 1;
    const track = {
      x: kinks.slice(0, last + 1).map((all) => all[j]),
      y: frames.map(({ step }) => step + 1),
    };
    chart.line(track, isDead ? "track dead" : "track trained");
    (isDead ? deaths : living).x.push(isDead ? clamp(track.x[last], ...view) : track.x[last]);
    (isDead ? deaths : living).y.push(track.y[last]);
  });
  chart.marks(living, "trained", 0.22);
  chart.marks(deaths, "dead cross", 0.36, "cross");
}

function drawLoss(chart, { target, answer }, frames) {
  const floor = 1e-12 * target.spread ** 2;
  const curve = (some) => ({
    x: some.map(({ step }) => step + 1),
    y: some.map(({ error }) => Math.max(error, floor)),
  });
  const [low, high] = extent(curve(answer.items).y);
  chart.begin({
    x: { range: STEP_RANGE, log: true, ticks: stepTicks, title: "step" },
    y: {
      range: [low / 3.2, 3.2 * Math.min(high, 1e6 * target.spread ** 2)],
      log: true,
      ticks: powerTicks,
      title: "Mean squared error",
    },
    label: `The error so far: from ${short(frames[0].error)} to ${short(frames.at(-1).error)}`,
  });
  chart.line(curve(answer.items), "rule");
  chart.line(curve(frames), "fit trained");
  chart.marks(
    curve(frames.filter((frame, i) => frame.dead.length > frames[i - 1]?.dead.length)),
    "dead cross",
    0.3,
    "cross",
  );
  chart.marks(curve(frames.slice(-1)), "knot trained");
}
