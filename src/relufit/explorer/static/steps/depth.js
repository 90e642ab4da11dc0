// Step 7, second part: layers multiply the pieces, where units only add them.

import { legend, plot, readouts, show, slider } from "../controls.js";
import { counted, short } from "../numbers.js";
import { Plot } from "../plot.js";
import { state } from "../state.js";

const PLACES = Array.from({ length: 101 }, (_, i) => i / 100);
const PARABOLA = { x: PLACES, y: PLACES.map((x) => x * x) };

export const question = "folds";
export const story = `
  <p>Two units fold the interval in half. Feed the result to two more, and they fold the fold.
  One more unit adds a piece, but one more layer <em>doubles</em> them: <var>L</var> layers make
  2<sup><var>L</var></sup>.</p>
  <p>The folds are useful. Start from <var>x</var>, subtract a quarter of the first, a sixteenth of
  the second, and so on, and <var>x</var>² appears. Each layer cuts the error to a quarter.</p>`;
export const figure = `<div class="columns">
  <div>${legend({ network: "after the last fold", unit: "one fold earlier" })}${plot("saw", "high")}</div>
  <div>${legend({ truth: "<var>x</var>²", best: "<var>x</var> less the folds", unit: "one fold earlier" })}${plot("square", "high")}</div>
</div>`;
export const controls = `${slider("depth", "Layers, <var>L</var>", { min: 1, max: 7, pinned: true })}
  ${readouts({ foldUnits: "Units", foldPieces: "Pieces", squareError: "Worst error for <var>x</var>²" })}`;

export function mount(root) {
  const charts = { saw: new Plot(root, "saw"), square: new Plot(root, "square") };

  return (folds) => {
    const [earlier, now] = [folds[state.depth - 2], folds[state.depth - 1]];
    const pieces = now.saw.x.length - 1;
    show(root, { foldUnits: now.units, foldPieces: pieces, squareError: short(now.worst) });
    const titles = {
      saw: `Folded into ${counted(pieces, "piece")}`,
      square: "The square, built from the folds",
    };
    for (const [name, style] of [
      ["saw", "network"],
      ["square", "best"],
    ]) {
      const [chart, title] = [charts[name], titles[name]];
      chart.begin({
        x: { range: [-0.02, 1.02], title: "x" },
        y: { range: [-0.03, 1.03], title },
        label: title,
      });
      if (name === "square") chart.line(PARABOLA, "truth");
      chart.line(earlier?.[name] ?? { x: [0, 1], y: [0, 1] }, "unit");
      chart.line(now[name], `${pieces > 32 && name === "saw" ? "track" : "fit"} ${style}`);
      if (pieces <= 32) chart.marks(now[name], `knot ${style}`, 0.27);
    }
  };
}
