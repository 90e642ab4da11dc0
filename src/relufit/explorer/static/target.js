// Drawing the target of steps 4 to 6, and a fit to it.

import { valuesAt } from "./network.js";
import { marginFor, ticksOf, titleOf } from "./notation.js";
import { clamp, extent, padded } from "./numbers.js";

/** Axes in the target's own units. Charts that are stacked share the y axis's `margin`. */
export function axesOf({ y, interval, xAxis, yAxis }, room = 0.02) {
  const [range, ticks] = [padded(extent(y), 0.12), ticksOf(yAxis)];
  return {
    x: { range: padded(interval, room), ticks: ticksOf(xAxis) },
    y: { range, ticks, title: titleOf(yAxis), margin: Math.max(3.8, marginFor(range, ticks)) },
  };
}

/** The target, with a fitted polyline over it. Knots shrink when they crowd the line. */
export function drawFit(chart, target, polyline, style) {
  if (target.isCurve) chart.line(target, "truth");
  else if (target.isThinned) chart.strokes(target, "data");
  else chart.marks(target, "data", clamp(2.4 / Math.sqrt(target.x.length), 0.13, 0.36));
  if (!polyline) return;
  chart.line(polyline, `fit ${style}`);
  chart.svg.append(chart.clipped); // in front of the points
  const crowded = (chart.right - chart.left) / polyline.x.length < 0.8 * chart.em;
  chart.marks(polyline, `knot ${style}`, crowded ? 0.17 : 0.3);
  const [floor, ceiling] = [chart.bottom, chart.top].map(chart.Y.invert);
  const [lowest, highest] = extent(polyline.y);
  const middle = (target.interval[0] + target.interval[1]) / 2;
  if (lowest > ceiling)
    chart.note(middle, ceiling, "↑ the network is above the chart", "strong dead");
  if (highest < floor)
    chart.note(middle, floor, "↓ the network is below the chart", "strong dead", -0.8);
}

/** Target minus fit, magnified to fill the chart, with the `bound` if that is near enough to show. */
export function drawResiduals(chart, target, polyline, bound = null) {
  const axes = axesOf(target);
  const y = valuesAt(polyline, target.x).map((fitted, i) => target.y[i] - fitted);
  const worst = Math.max(...y.map(Math.abs), 1e-6 * target.spread);
  const limits = bound !== null && bound < 4 * worst ? [-bound, bound] : [];
  const reach = 1.15 * Math.max(worst, ...limits);
  const title = `What is left: target − fit${limits.length ? ", and the bound (dashed)" : ", magnified"}`;
  chart.begin({
    x: { ...axes.x, title: titleOf(target.xAxis) },
    y: { range: [-reach, reach], title, margin: axes.y.margin, ticks: null },
    label: title,
  });
  chart.line({ x: axes.x.range, y: [0, 0] }, "zero");
  for (const limit of limits) chart.line({ x: axes.x.range, y: [limit, limit] }, "dashed");
  if (target.isCurve) {
    const [low, high] = target.interval;
    chart.area({ x: [low, ...target.x, high], y: [0, ...y, 0] }, "wash ink");
    chart.line({ x: target.x, y }, "ink");
  } else {
    chart.stems({ x: target.x, y }, y.length > 300 ? "unit" : "ink");
  }
}
