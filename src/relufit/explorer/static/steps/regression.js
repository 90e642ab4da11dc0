// Step 4: with the kinks held still, the output weights are a least-squares problem.

import { legend, plot, readouts, show, slider } from "../controls.js";
import { downloads, mountDownloads } from "../download.js";
import { toNetwork } from "../network.js";
import { counted, short } from "../numbers.js";
import { mountPicker, picker } from "../picker.js";
import { Plot } from "../plot.js";
import { settings } from "../source.js";
import { state } from "../state.js";
import { axesOf, drawFit, drawResiduals } from "../target.js";

export const name = "Fixed kinks";
export const title = "Fixed kinks are linear regression";
export const story = `
  <p>Now give the network a curve to copy. Space the kinks evenly, <var>h</var> apart, and hold them
  still. The units become fixed basis functions, and least squares finds their best weights in one
  solve.</p>
  <p>Joining points on a smooth curve <var>f</var> misses it by at most
  <span class="whole"><var>h</var>² max|<var>f</var>″| / 8</span>. Double the units, and that falls
  to a quarter. With enough of them, the network gets as close as you like.</p>`;
export const figure = `${picker}
  <div class="results">
    ${legend({ truth: "target", even: "least-squares fit" })}
    ${plot("fit", "short")}${plot("basis", "strip")}${plot("weights", "strip")}${plot("residuals", "strip last")}
  </div>`;
export const controls = `
  ${slider("pieces", "Units", { min: 1, max: settings.maxWidth, pinned: true })}
  ${readouts({ worst: "Worst error", bound: "Bound", error: "Mean squared error" })}
  <p class="hint" data-show="remark"></p>
  ${downloads}`;

function remark(target, { worst, bound, width }) {
  const capped =
    width < state.pieces ? `These points can carry only ${counted(width, "unit")}. ` : "";
  if (!target.isCurve) return `${capped}Points have no second derivative, so there is no bound.`;
  if (bound === null)
    return "No limit to f″ was found on this interval, so the bound says nothing.";
  if (worst < 1e-9 * target.spread) return "The fit is exact, up to rounding.";
  return worst <= bound
    ? `The worst error is ${short((100 * worst) / bound, 2)}% of the bound.`
    : "Least squares minimises the mean error, not the worst, and here it passes the bound.";
}

export function mount(root) {
  const charts = ["fit", "basis", "weights", "residuals"].map((each) => new Plot(root, each));
  const pick = mountPicker(root);
  let shown = null; // kept until the next fit arrives, so that nothing blinks
  mountDownloads(root, () => shown);

  function draw() {
    const { target, answers, busy } = pick(["even", { width: state.pieces }]);
    const polyline = answers[0]?.items[0];
    if (target && polyline) shown = { target, polyline, network: toNetwork(polyline) };
    if (shown) {
      const { worst, bound, error } = shown.polyline;
      show(root, {
        worst: short(worst),
        bound: bound === null ? "none" : short(bound),
        error: short(error),
      });
      if (polyline) show(root, { remark: remark(shown.target, polyline) });
      drawCharts(charts, shown);
    }
    const most = shown?.target.maxWidth ?? settings.maxWidth;
    const ladders = { pieces: Array.from({ length: most }, (_, i) => i + 1) };
    return { busy, ladders, values: { pieces: Math.min(state.pieces, most) } };
  }
  return { draw };
}

function drawCharts([fit, basis, bars, misses], { target, polyline, network }) {
  const axes = axesOf(target);
  const [starts, end] = [polyline.x.slice(0, -1), polyline.x.at(-1)];
  const strip = (chart, title, range) => {
    const x = { ...axes.x, ticks: null };
    chart.begin({ x, y: { range, title, ticks: null, margin: axes.y.margin }, label: title });
    if (starts.length <= 24) chart.rules(polyline.x);
    chart.line({ x: axes.x.range, y: [0, 0] }, "zero");
  };

  fit.begin({
    ...axes,
    label: `The target, and its fit with ${counted(starts.length, "even piece")}`,
  });
  drawFit(fit, target, polyline, "even");

  strip(basis, "The units, max(0, x − knot)", [-0.03, 1]);
  for (const start of starts)
    basis.line({ x: [start, end], y: [0, (end - start) / (end - starts[0])] }, "unit");

  const weights = { x: starts, y: network.units.map(({ v }) => v) };
  const reach = Math.max(...weights.y.map(Math.abs), (1e-6 * target.spread) / (end - starts[0]));
  strip(bars, `Their weights${target.xAxis.kind !== "number" ? ", per second" : ""}`, [
    -1.1 * reach,
    1.1 * reach,
  ]);
  bars.stems(weights, `${starts.length > 24 ? "fit" : "bar"} even`);
  const texts = weights.y.map((v) => short(Math.abs(v) < 1e-9 * reach ? 0 : v));
  if (
    (bars.right - bars.left) / starts.length >
    (1 + 0.55 * Math.max(...texts.map((t) => t.length))) * bars.em
  ) {
    weights.y.forEach((v, i) =>
      bars.note(starts[i], 0, texts[i], "strong even", v < 0 ? -0.9 : 0.9),
    );
  }

  drawResiduals(misses, target, polyline, polyline.bound);
}
