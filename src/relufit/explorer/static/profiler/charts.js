// The profiler's charts. Each output keeps one scale for all inputs, so that slopes compare.

import { marginFor, ticksOf } from "../notation.js";
import { extent, padded, short } from "../numbers.js";
import { Plot } from "../plot.js";
import { settings } from "../source.js";
import { logTicks } from "../ticks.js";
import { inputs, outputs } from "./state.js";

/** A range that only grows, so that a curve moves against a still axis. */
function growingRange() {
  let seen = settings.areClasses ? [0, 1] : [];
  return (values) => padded((seen = extent([...seen, ...values])), 0.06);
}

const band = (x, low, high) => ({
  x: [...x, ...x.toReversed()],
  y: [...low, ...high.toReversed()],
});

/** Names as the labels of 0, 1, 2, ..., as many and as long as there is room for. */
const nameTicks = (names, chart) => () => {
  const room = chart.host.clientWidth / (0.6 * chart.em) - 8; // characters
  const every = Math.ceil(names.length / Math.max(1, room / 6));
  const letters = Math.max(2, Math.floor((room * every) / names.length) - 1);
  return names
    .map((name, i) => [i, name.length > letters ? `${name.slice(0, letters - 1)}…` : name])
    .filter(([i]) => i % every === 0);
};

/** Returns the function that draws a profile: each output against each input. */
export function mountProfiles(root) {
  const charts = inputs.map((_, j) => outputs.map((_, k) => new Plot(root, `${j}-${k}`)));
  const ranges = outputs.map(growingRange);

  return ({ point, here, curves }) =>
    outputs.forEach((title, k) => {
      // Intervals far from the data would flatten every curve, so those may leave the chart.
      const inside = (ends, { outside }) => ends?.[k].filter((_, i) => !outside[i]) ?? [];
      const range = ranges[k](
        curves.flatMap((c) => extent([...c.y[k], ...inside(c.low, c), ...inside(c.high, c)])),
      );
      const y = { range, title, margin: marginFor(range) };
      inputs.forEach((input, j) => {
        const present = { x: [point[j]], y: [here.y[k]] };
        drawProfile(charts[j][k], input, y, curves[j], k, present);
      });
    });
}

function drawProfile(chart, input, yAxis, { x, y, low, high, outside }, k, present) {
  const { levels, log, whole, name } = input;
  const ends = extent(x);
  const xAxis = levels.length
    ? { range: [-0.5, levels.length - 0.5], ticks: nameTicks(levels, chart) }
    : { range: ends, log, ticks: log ? logTicks : ticksOf(input) };
  const [least, most] = extent(y[k]).map((value) => short(value));
  const label = `${yAxis.title} against ${name}: between ${least} and ${most}`;
  chart.begin({ x: xAxis, y: yAxis, label });

  for (let first = outside.indexOf(true); first >= 0;) {
    const after = [...outside, false].indexOf(false, first);
    if (levels.length) chart.band(first - 0.5, after - 0.5, "shade");
    else chart.band(x[first - 1] ?? ends[0], x[after] ?? ends[1], "shade");
    first = outside.indexOf(true, after);
  }
  if (levels.length) {
    if (low)
      x.forEach((at, i) =>
        chart.line({ x: [at, at], y: [low[k][i], high[k][i]] }, "bar network wash"),
      );
  } else {
    if (low) chart.area(band(x, low[k], high[k]), "wash network");
    chart.line({ x, y: y[k] }, "fit network");
  }
  if (levels.length || (whole && x.length < 20)) chart.marks({ x, y: y[k] }, "network", 0.28);
  chart.rules(present.x, "dashed chosen");
  chart.marks(present, "knot chosen", 0.36);
}

/** The same for a model of a curve: one chart of all its outputs, at the present point. */
export function mountCurve(root) {
  const chart = new Plot(root, "curve");
  const rangeFor = growingRange();
  const x = outputs.map((_, k) => k);

  return ({ here: { y, low, high } }, chosen) => {
    const range = rangeFor([...y, ...(low ?? []), ...(high ?? [])]);
    chart.begin({
      x: { range: padded(extent(x), 0.02), ticks: nameTicks(outputs, chart), title: "output" },
      y: { range, title: "Prediction", margin: marginFor(range) },
      label: `The predictions, from ${outputs[0]} to ${outputs.at(-1)}`,
    });
    if (low) chart.area(band(x, low, high), "wash network");
    if (settings.areClasses) chart.stems({ x, y }, "bar network");
    else chart.line({ x, y }, "fit network");
    chart.marks({ x: [chosen], y: [y[chosen]] }, "knot chosen", 0.36);
  };
}
