// The pad on which a target is drawn, with a pointer or with the arrow keys.

import { clamp } from "./numbers.js";
import { onArrows, onDrag, Plot } from "./plot.js";
import { DRAWN_HEIGHTS, set, state } from "./state.js";

const LAST = DRAWN_HEIGHTS - 1;

/** Returns the function that draws the pad. */
export function mountSketch(root) {
  const pad = new Plot(root, "sketch");
  Object.assign(pad.host, { tabIndex: 0, role: "application" });
  pad.host.ariaLabel =
    "Drawing pad. Left and right arrows move the pen; up and down change the curve.";
  let pen = 0;

  /** Put the pen down at `index`, on a straight stroke from `from`. */
  function stroke(from, index, height) {
    const drawing = [...state.drawing];
    const [start] = drawing[from];
    for (let i = Math.min(from, index); i <= Math.max(from, index); i++) {
      const share = from === index ? 1 : (i - from) / (index - from);
      drawing[i] = [Math.round(start + share * (clamp(height, -100, 100) - start))];
    }
    pen = index;
    set({ drawing });
  }

  onDrag(pad.host, (event, isFirst) => {
    const [x, height] = pad.locate(event);
    const index = clamp(Math.round(x), 0, LAST);
    stroke(isFirst ? index : pen, index, height);
  });
  onArrows(pad.host, ([right, up]) => {
    const index = clamp(pen + right, 0, LAST);
    stroke(index, index, state.drawing[index][0] + 10 * up);
  });

  return () => {
    const y = state.drawing.flat();
    pad.begin({
      x: { range: [-0.5, LAST + 0.5] },
      y: { range: [-110, 110] },
      bare: true,
      label: "Your drawing",
    });
    pad.note(LAST, 85, "Draw here, from side to side ");
    pad.line({ x: y.map((_, i) => i), y }, "ink");
    pad.marks({ x: [pen], y: [y[pen]] }, "knot ink");
  };
}
