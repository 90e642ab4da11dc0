// Step 6: error against width, for three ways of placing the kinks.

import {
  action,
  button,
  choice,
  element,
  legend,
  onClick,
  plot,
  readouts,
  show,
  slider,
} from "../controls.js";
import { downloads, mountDownloads } from "../download.js";
import { fromTraining, toNetwork, toPolyline } from "../network.js";
import { titleOf, written } from "../notation.js";
import { counted, extent, grouped, least, nearest, short } from "../numbers.js";
import { mountPicker, picker } from "../picker.js";
import { Plot } from "../plot.js";
import { settings } from "../source.js";
import { set, state } from "../state.js";
import { axesOf, drawFit, drawResiduals } from "../target.js";
import { doublingTicks, powerTicks } from "../ticks.js";
import { EXACT, findings, sortFits } from "./findings.js";
import { methods } from "./training.js";

const KINDS = { even: "Even", trained: "Trained", best: "Best" };
const NOISE =
  "Errors are on the fitted points: once the error levels off, more units mostly fit noise.";
const FAILURES = { diverged: "diverged", overshot: "worse than a flat line" };
const SHAPES = { even: ["square", 0.22], trained: ["circle", 0.3], best: ["diamond", 0.32] };

export const name = "Wider";
export const title = "Wider is better, if the kinks are well placed";
export const story = `
  <p>On a smooth curve, doubling the units can cut the worst error 4-fold, and so the squared error
  16-fold. Even kinks keep that pace, and relufit's search for the best kinks starts ahead.</p>
  <p>Training could reach the same networks. Whether it <em>finds</em> them is another matter.
  Click any point to see its fit.</p>`;
export const figure = `${picker}
  <div class="results">
    <div class="columns">
      <div>
        ${legend({ "even square": "even", "trained circle": `trained, ${settings.sweepSeeds} seeds`, "best diamond": "best", unit: "÷ 16 per doubling" })}
        ${plot("errors", "high pointing")}
      </div>
      <div><p class="legend" data-show="chosen"></p>${plot("fit", "half")}${plot("residuals", "strip last")}</div>
    </div>
    <div class="findings" role="group" aria-label="What these runs show">
      ${["race", "wide", "deaths"].map((each) => `<p><b data-show="${each}Figure"></b><span data-show="${each}"></span></p>`).join("")}
    </div>
  </div>`;
export const controls = `
  ${slider("size", "Units", { min: 1, max: settings.maxWidth, pinned: true })}
  <div class="row"><span class="caption">Kinks</span>${choice("kind", "Kinks to show", KINDS)}</div>
  <div class="row"><span class="caption">Training</span>${methods}</div>
  ${readouts({ error: "Mean squared error" })}
  <div class="row" data-trained>${button("seed", "Next seed")}${button("watch", "Watch this run")}</div>
  <details><summary>Knots of this fit</summary><div class="scroll" tabindex="0"><table></table></div></details>
  ${downloads}
  <p class="hint">Even and best kinks spend one unit on the first slope. Training may bend that one
  too, so it can win at the smallest widths. <span data-show="noise"></span></p>`;

export function mount(root) {
  const [chart, preview, misses] = ["errors", "fit", "residuals"].map(
    (each) => new Plot(root, each),
  );
  const pick = mountPicker(root);
  let sweep = null; // {target, fits}
  let shown = null;
  mountDownloads(root, () => shown);
  const heightOf = (fit) => Math.max(fit.error, EXACT * sweep.target.spread ** 2);

  chart.host.onclick = (event) => {
    if (!sweep) return;
    const [x, y] = chart.locate(event);
    const distance = (fit) =>
      Math.hypot(chart.X(fit.width) - chart.X(x), chart.Y(heightOf(fit)) - chart.Y(y));
    const { kind, width, seed = state.run } = least(sweep.fits, distance);
    set({ kind, size: width, run: seed });
  };
  onClick(root, {
    seed: () => set({ run: (state.run % settings.sweepSeeds) + 1 }),
    watch: () =>
      set({ step: 5, width: shown.fit.width, seed: state.run, rate: settings.sweepRate, frame: 0 }),
  });

  function draw() {
    const { target, answers, busy } = pick(
      ["solved-sweep"],
      ["trained-sweep", { method: state.method }],
    );
    const fits = answers.flatMap((answer) => answer.items);
    if (target && fits.length) sweep = { target, fits };
    root.querySelector("[data-trained]").hidden = state.kind !== "trained";
    if (!sweep) return { busy };

    const widths = sweep.target.widths[state.kind];
    const size = nearest(widths, state.size);
    const fit = sweep.fits.find(
      ({ kind, width, seed = state.run }) =>
        kind === state.kind && width === size && seed === state.run,
    );
    const sorted = sortFits(sweep.fits);
    drawErrors(chart, sweep.target, sorted, fit, heightOf);
    show(root, findings(sweep.target, sorted, busy));
    if (fit !== shown?.fit) {
      shown = fit && bothForms(sweep.target, fit);
      listKnots(root.querySelector("table"), shown);
    }
    const chosen = fit ? describe(fit) : "Fitting…";
    const noise = sweep.target.isCurve ? "" : NOISE;
    show(root, {
      chosen,
      noise,
      error: fit ? short(heightOf(fit) > fit.error ? 0 : fit.error) : "…",
    });
    preview.begin({ ...axesOf(sweep.target), label: chosen });
    drawFit(preview, sweep.target, shown?.polyline, state.kind);
    if (shown) drawResiduals(misses, sweep.target, shown.polyline);
    action(root, "watch").disabled = !fit;
    return { busy, values: { size }, ladders: { size: widths } };
  }
  return { draw };
}

function bothForms(target, fit) {
  if (fit.kind !== "trained") return { target, fit, polyline: fit, network: toNetwork(fit) };
  const network = fromTraining(fit.weights, target);
  return { target, fit, network, polyline: toPolyline(network, ...target.interval) };
}

function describe({ kind, width, seed, dead, step, failure }) {
  const units = counted(width, "unit");
  if (kind !== "trained") return `${units}, ${kind} kinks`;
  return `${units}, seed ${seed}: ${FAILURES[failure] ?? `${dead.length} dead`} after ${grouped(step)} steps`;
}

function listKnots(table, shown) {
  if (!shown) return table.replaceChildren();
  const { target, polyline } = shown;
  const row = (tag, ...cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  // Trained kinks can lie very close, so the digits are those that tell the closest two apart.
  const gaps = polyline.x.slice(1).map((x, i) => x - polyline.x[i]);
  const length = Math.min(target.interval[1] - target.interval[0], 10 * Math.min(...gaps));
  const { xAxis, yAxis, spread } = target;
  const rows = polyline.x.map((x, i) =>
    row("td", written(xAxis, x, length), written(yAxis, polyline.y[i], spread)),
  );
  table.replaceChildren(row("th", titleOf(xAxis), titleOf(yAxis)), ...rows);
}

function drawErrors(chart, target, { even, best, trained }, chosen, heightOf) {
  const variance = target.spread ** 2;
  const curve = (fits) => ({ x: fits.map(({ width }) => width), y: fits.map(heightOf) });
  const [low, high] = extent(curve([...even, ...best, ...trained.flat()]).y);
  const floor = Math.min(low, high / 10, target.isCurve ? 1e-6 * variance : low); // steady as fits arrive
  chart.begin({
    x: {
      range: [0.88, 1.12 * Math.max(target.maxWidth, 2)],
      log: true,
      ticks: doublingTicks,
      title: "units",
    },
    y: {
      range: [floor / 4, 2 * Math.min(high, 10 * variance)],
      log: true,
      ticks: powerTicks,
      title: "Mean squared error",
    },
    label: "Error against the number of units, on logarithmic axes",
  });

  // The guide runs just under the best fits, unless they are exact.
  const inexact = best.filter(({ width, error }) => width <= 8 && error > EXACT * variance);
  const atOne = Math.min(variance, ...inexact.map(({ width, error }) => error * width ** 4)) / 4;
  chart.line({ x: [1, 64], y: [atOne, atOne / 64 ** 4] }, "guide");
  if (low <= EXACT * variance) chart.note(target.maxWidth / 2, EXACT * variance, "exact", "", -1.2);

  const [bests, worsts] = [0, -1].map((i) => trained.map((runs) => runs.at(i)));
  if (trained.length) chart.area(curve([...bests, ...worsts.toReversed()]), "wash trained");
  chart.marks(curve(trained.flat()), "trained faint", 0.16);
  const middles = trained.map((runs) => runs[runs.length >> 1]);
  for (const [kind, fits] of Object.entries({ even, trained: middles, best })) {
    if (!fits.length) continue;
    const [shape, radius] = SHAPES[kind];
    chart.line(curve(fits), `series ${kind}`);
    const apart = ({ width }) =>
      kind === "trained" || width <= 8 || width % 2 ** Math.floor(Math.log2(width) - 2) === 0;
    chart.marks(curve(fits.filter(apart)), kind, radius, shape);
  }
  if (chosen) chart.marks(curve([chosen]), "ring", 0.7);
}
