// Step 1: one unit, and what each of its three numbers does.

import { legend, plot, readouts, show, slider } from "../controls.js";
import { hingeOf, kinkOf, unitAt } from "../network.js";
import { fixed, holding, short, signed } from "../numbers.js";
import { Plot } from "../plot.js";
import { state } from "../state.js";

const RANGE = [-4, 4];

export const name = "One unit";
export const title = "One unit is a hinge";
export const story = `
  <p>Neural networks are built from a very small part. A ReLU unit takes a straight line,
  <var>a x</var> + <var>b</var>, and replaces everything below zero by zero. An output weight
  <var>v</var> then stretches what is left, or flips it.</p>
  <p>The result is flat on one side and straight on the other, with one <em>kink</em> where the line
  crosses zero. Which of the three numbers cannot move the kink?</p>`;
export const figure = `
  <p class="equation" data-show="formula"></p>
  ${legend({ dashed: "the line <var>a x</var> + <var>b</var>", unit: "cut off at zero", network: "times <var>v</var>" })}
  ${plot("hinge", "tall")}`;
export const controls = `
  ${slider("a", "<var>a</var> input weight", { min: -3, max: 3, step: 0.1 })}
  ${slider("b", "<var>b</var> bias", { min: -4, max: 4, step: 0.1 })}
  ${slider("v", "<var>v</var> output weight", { min: -3, max: 3, step: 0.1 })}
  ${readouts({ kink: "Kink, −<var>b</var>/<var>a</var>", slope: "Slope when on, <var>v a</var>" })}`;

export function mount(root) {
  const chart = new Plot(root, "hinge");

  function draw() {
    const { a, b, v } = state;
    const kink = kinkOf(state);
    const formula = `y = ${fixed(v)} · max(0, ${fixed(a)} x ${signed(b)})`;
    show(root, { formula, kink: a ? short(kink) : "none", slope: short(v * a) });

    chart.begin({
      x: { range: RANGE, title: "x" },
      y: { range: holding(RANGE, [unitAt(state, 0)]), title: "y" },
      label: `The graph of ${formula}`,
    });
    const offAt = RANGE.filter((x) => a * x + b < 0);
    if (offAt.length) {
      const edge = offAt[1] ?? kink;
      chart.band(offAt[0], edge, "shade");
      if (Math.abs(offAt[0] - edge) > 1.6)
        chart.note((offAt[0] + edge) / 2, chart.Y.invert(chart.top), "the unit is off", "", 2);
    }
    chart.line({ x: RANGE, y: RANGE.map((x) => a * x + b) }, "dashed");
    chart.line(hingeOf({ a, b, v: 1 }, ...RANGE), "unit");
    chart.line(hingeOf(state, ...RANGE), "fit bold network");
    if (Math.abs(kink) <= RANGE[1]) {
      chart.marks({ x: [kink], y: [0] }, "knot network", 0.5);
      chart.note(kink + 0.7 * Math.sign(a * v), 0, `kink at ${short(kink)}`, "strong network", 1.7);
    }
  }
  return { draw };
}
