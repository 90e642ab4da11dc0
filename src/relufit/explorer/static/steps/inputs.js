// Step 8: a function of many inputs that is composed of small pieces is learned at their rate.

import { choice, legend, plot, readouts, show, slider } from "../controls.js";
import { counted, extent, grouped, padded, short } from "../numbers.js";
import { Plot } from "../plot.js";
import { ask, isLive, settings } from "../source.js";
import { state } from "../state.js";
import { powerTicks } from "../ticks.js";
import { drawTree, subscript } from "./tree.js";

const MOST_PIECES = 6;
const MODELS = {
  additive: ["Additive", "A sum of six curves, one for each input."],
  "single-index": ["Single index", "One curve, along one hidden direction."],
  "projection-pursuit": [
    "Projection pursuit",
    "A sum of three curves, each along its own direction.",
  ],
  interaction: ["Interaction", "A sum of three surfaces, each on a pair of inputs."],
  hierarchical: ["Hierarchical", "A surface that takes another surface as an input."],
};
const NESTED =
  "These pieces cannot be read off. Stretch the inner one and let the outer one undo it, and the function is the same.";
const rate = (order) => `<var>n</var><sup>−2<var>p</var>/(2<var>p</var>+<var>${order}</var>)</sup>`;

export const name = "Many inputs";
export const title = "Composition beats the curse of dimensionality";
export const story = `
  <p>With <var>d</var> inputs, rows are far apart. For a function with <var>p</var> derivatives, no
  method's error is sure to fall faster than <span class="whole">${rate("d")}</span>.</p>
  <p>But suppose it is built from pieces of at most <var>K</var> arguments. Then a plain network
  reaches <span class="whole">${rate("K")}</span>, up to logarithms, and is never shown the tree
  <cite>(Kohler and Langer, 2021)</cite>. Add idle inputs, and see who suffers.</p>`;
export const figure = `
  <div class="picker">
    <div class="row"><span class="caption">Model</span>${choice("model", "Model", Object.fromEntries(settings.models.map((key) => [key, MODELS[key][0]])))}</div>
    <p class="alert" role="alert" data-show="refusal"></p>
  </div>
  <div class="results">
    <div class="columns wide-last">
      <div><p class="legend" data-show="model"></p>${plot("tree", "half")}</div>
      <div>
        ${legend({ "network circle": "network", "even square": "nearest neighbours", "network dashed": rate("K"), "even dashed": rate("d") })}
        ${plot("rates", "half")}
      </div>
    </div>
    <div data-pieces>
      ${legend({ truth: "true piece", network: '<span data-show="learned"></span>' })}
      <div class="pieces">${Array.from({ length: MOST_PIECES }, (_, j) => plot(`piece${j}`)).join("")}</div>
    </div>
    <p class="hint" data-show="reading"></p>
  </div>`;
export const controls = `
  ${slider("rows", "Rows, <var>n</var>", { values: settings.rows, pinned: true })}
  ${slider("idle", "Idle inputs", { values: settings.idle })}
  ${readouts({ network: "Network's error", neighbours: "Neighbours' error", d: "<var>d</var>", K: "<var>K</var>", p: "<var>p</var>" })}
  <p class="hint">Errors are shares of the function's variance, on new points, from one noisy sample.
  The theory gives the dashed lines their slopes, and not their heights.</p>`;

export function mount(root) {
  const [tree, rates] = ["tree", "rates"].map((each) => new Plot(root, each));
  const panels = Array.from({ length: MOST_PIECES }, (_, j) => new Plot(root, `piece${j}`));

  function draw() {
    const { items, done, refusal } = ask("many-inputs", { model: state.model, idle: state.idle });
    const [model, ...fits] = items;
    const fit = fits.findLast(({ rows }) => rows <= state.rows);
    const isMissing = !isLive && done && fit?.rows !== state.rows;
    const held = `It has ${settings.rows.map(grouped).join(", ")} rows, with ${settings.idle.join(" or ")} idle inputs.`;
    show(root, {
      refusal: isMissing ? `This saved copy does not hold that fit. ${held}` : refusal,
    });
    root.classList.toggle("stale", isMissing || !model);
    const drawn = { busy: !done, readings: { rows: grouped(state.rows) } };
    if (!model) return drawn;

    const error = (method) => (fit?.rows === state.rows ? short(fit[method], 2) : "…");
    show(root, {
      ...model,
      model: MODELS[state.model][1],
      network: error("network"),
      neighbours: error("neighbours"),
      learned: fit ? `the network's, from ${counted(fit.rows, "row")}` : "fitting…",
      reading: reading(model.pieces),
    });
    drawTree(tree, model, state.idle, MODELS[state.model][1]);
    drawRates(rates, model, fits, fit);
    root.querySelector("[data-pieces]").hidden = !model.pieces.length;
    panels.forEach((panel, j) => (panel.host.hidden = j >= model.pieces.length));
    model.pieces.forEach((piece, j) => drawPiece(panels[j], j, piece, fit?.pieces[j]));
    return drawn;
  }
  return { draw };
}

function reading(pieces) {
  if (!pieces.length) return NESTED;
  const slices = pieces[0].at.length
    ? " Each surface is cut at two values of its second input."
    : "";
  return `The network's pieces are read off its predictions, with the help of the true tree.${slices}`;
}

function drawRates(chart, { p, K, d }, fits, chosen) {
  const ends = extent(settings.rows);
  const lowest = Math.min(0.01, ...fits.map(({ network }) => network));
  chart.begin({
    x: {
      range: [ends[0] / 1.15, ends[1] * 1.15],
      log: true,
      ticks: () =>
        settings.rows
          .filter((_, i, all) => all.length < 5 || i % 2 === 0)
          .map((n) => [n, grouped(n)]),
      title: "rows",
    },
    y: { range: [lowest / 1.5, 2.5], log: true, ticks: powerTicks, title: "Error", margin: 2.8 },
    label:
      "The error of the network and of nearest neighbours against the rows, on logarithmic axes",
  });
  if (!chosen) return;
  const reached = fits.filter(({ rows }) => rows <= chosen.rows);
  for (const [method, style, order, shape] of [
    ["neighbours", "even", d, "square"],
    ["network", "network", K, "circle"],
  ]) {
    const curve = (some) => ({
      x: some.map(({ rows }) => rows),
      y: some.map((fit) => fit[method]),
    });
    const theory = (n) => fits[0][method] * (n / ends[0]) ** ((-2 * p) / (2 * p + order));
    chart.line({ x: ends, y: ends.map(theory) }, `dashed ${style}`);
    chart.marks(curve(fits), `${style} faint`, 0.2, shape);
    chart.line(curve(reached), `fit ${style}`);
    chart.marks(curve(reached), style, 0.3, shape);
    chart.marks(curve([chosen]), "ring", 0.7);
  }
}

function drawPiece(chart, j, { x, curves }, learned = []) {
  const title = `g${subscript(j + 1)}`;
  chart.begin({
    x: { range: padded(extent(x), 0.04), ticks: null },
    y: {
      range: padded(extent([...curves, ...learned].flat()), 0.15),
      ticks: null,
      title,
      margin: 0.3,
    },
    label: `The true piece ${title}, and the network's`,
  });
  for (const y of curves) chart.line({ x, y }, "truth");
  for (const y of learned) chart.line({ x, y }, "series network");
}
