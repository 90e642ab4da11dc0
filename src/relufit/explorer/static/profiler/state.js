// The profiler's state: a value for each input, which of them are held, and the goal.

import { among, between, keepInAddress, whole, word } from "../address.js";
import { settings } from "../source.js";

export const { inputs, outputs } = settings;

const fieldOf = ({ start, stops, whole }) =>
  whole ? among(start, stops) : between(start, stops[0], stops.at(-1));

export const kept = keepInAddress({
  ...Object.fromEntries(inputs.map((input, j) => [`x${j}`, fieldOf(input)])),
  ...Object.fromEntries(inputs.map((_, j) => [`hold${j}`, whole(0, 0, 1)])),
  output: whole(0, 0, outputs.length - 1),
  sense: word("max", "min"),
});
export const { state, set } = kept;

export const pointNow = () => inputs.map((_, j) => state[`x${j}`]);
export const moveTo = (point) => set(Object.fromEntries(point.map((value, j) => [`x${j}`, value])));
