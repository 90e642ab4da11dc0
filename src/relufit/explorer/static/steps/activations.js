// Step 7, first part: which activations can approximate any curve.

import { plot, show, slider } from "../controls.js";
import { counted, extent, padded, short } from "../numbers.js";
import { Plot } from "../plot.js";
import { state } from "../state.js";
import { doublingTicks, powerTicks } from "../ticks.js";

const LABELS = { relu: "ReLU", logistic: "Logistic", tanh: "tanh", cubic: "Cubic" };
const STYLES = { relu: "network", logistic: "even", tanh: "best", cubic: "dead" };

export const question = "activations";
export const story = `
  <p>The hinge is not special. Enough S-shaped units copy a curve just as well. But a sum of cubics
  is still a cubic, so that network stops improving however wide it gets.</p>
  <p>That is the only way to fail: one layer with a continuous activation can approximate every
  continuous function on an interval unless the activation is a polynomial
  <cite>(Leshno, Lin, Pinkus and Schocken, 1993)</cite>.</p>`;
export const figure = `<div class="multiples">${Object.entries(LABELS)
  .map(
    ([key, label]) => `<div>
    <div class="row">${plot(`${key}-shape`, "icon")}<b>${label}</b>
      <span class="hint">error <span data-show="${key}"></span></span></div>
    ${plot(key, "panel")}</div>`,
  )
  .join("")}</div>`;
export const controls =
  slider("spread", "Units", { min: 1, max: 24, pinned: true }) +
  plot("activation-errors", "medium");

export function mount(root) {
  const charts = Object.fromEntries(
    Object.keys(LABELS).map((key) => [key, [new Plot(root, key), new Plot(root, `${key}-shape`)]]),
  );
  const summary = new Plot(root, "activation-errors");

  return (fits) => {
    const width = state.spread;
    const [low, high] = extent(fits.flatMap(({ errors }) => errors));
    summary.begin({
      x: { range: [1, 26], log: true, ticks: doublingTicks, title: "units" },
      y: {
        range: [low / 3, high * 3],
        log: true,
        ticks: powerTicks,
        title: "Mean squared error",
        margin: 2.8,
      },
      label: "Error against units. Only the cubic's stops falling.",
    });
    for (const { name, shape, target, curves, errors } of fits) {
      const [chart, icon] = charts[name];
      show(root, { [name]: short(errors[width - 1]) });
      const label = `${LABELS[name]}: the fit with ${counted(width, "unit")}`;
      chart.begin({ x: { range: [-0.03, 1.03] }, y: { range: [-1.45, 1.45] }, bare: true, label });
      chart.line(target, "truth");
      chart.line({ x: target.x, y: curves[width - 1] }, `fit ${STYLES[name]}`);
      icon.begin({
        x: { range: [-3.3, 3.3] },
        y: { range: padded(extent(shape.y), 0.1) },
        bare: true,
        label: "Its shape",
      });
      icon.line(shape, `series ${STYLES[name]}`);
      summary.line({ x: errors.map((_, i) => i + 1), y: errors }, `series ${STYLES[name]}`);
      summary.marks({ x: [width], y: [errors[width - 1]] }, `knot ${STYLES[name]}`);
      if (name === "cubic") summary.note(20, errors.at(-1), "cubic", "strong dead", 1);
    }
  };
}
