// Everything that a reader of the explorer can set. A saved copy takes every value that the live
// page does, so that it can say which fit it lacks.

import { among, between, keepInAddress, rows, text, whole, word } from "./address.js";
import { settings } from "./source.js";

export const MAX_UNITS = 8;
export const MAX_KNOTS = 9;
export const DRAWN_HEIGHTS = 33;

const spansInterval = (knots) =>
  knots.length <= MAX_KNOTS &&
  knots[0]?.[0] === 0 &&
  knots.at(-1)[0] === 8 &&
  knots.every(([x], i) => i === 0 || x > knots[i - 1][0]);
const firstDrawing = Array.from({ length: DRAWN_HEIGHTS }, (_, i) => [
  Math.round(70 * Math.sin(i / 2.6) * Math.exp(-i / 24)),
]);
const table = settings.tables.file;
const targets = [...Object.keys(settings.curves), "formula", "drawing"];

export const kept = keepInAddress({
  step: whole(1, 1, 8),
  // Steps 1 to 3
  a: between(0.8, -3, 3),
  b: between(-0.8, -4, 4),
  v: between(1.8, -3, 3),
  units: rows(
    [
      [1, 2, 1.5],
      [1, 0.5, -2.5],
      [2, -3, 1.2],
    ],
    4,
    (all) => all.length <= MAX_UNITS,
  ),
  unit: whole(1, 0, MAX_UNITS - 1),
  c: between(-1, -3, 3),
  knots: rows(
    [
      [0, 1],
      [2, 4],
      [4, 3],
      [6, 0.5],
      [8, 2.5],
    ],
    8,
    spansInterval,
  ),
  knot: whole(1, 0, MAX_KNOTS - 1),
  // The target
  target: table ? word("table", ...targets) : word(...targets, "table"),
  formula: text("exp(-x) * cos(4*x)"),
  low: text("0"),
  high: text("3"),
  drawing: rows(firstDrawing, 100, (all) => all.length === DRAWN_HEIGHTS),
  table: text("file"),
  x: whole(table?.x ?? 0, 0, Infinity),
  y: whole(table?.y ?? 1, 0, Infinity),
  // Steps 4 to 6
  pieces: whole(5, 1, settings.maxWidth),
  width: whole(20, 1, settings.maxWidth),
  method: word("plain", "adam"),
  rate: between(settings.sweepRate, 0, settings.rates.at(-1)),
  seed: whole(1, 1, settings.maxSeed),
  frame: whole(0, 0, settings.frameSteps.length - 1),
  kind: word("best", "even", "trained"),
  size: whole(6, 1, settings.maxWidth),
  run: whole(1, 1, settings.sweepSeeds),
  // Step 7
  part: word("activations", "depth", "surface"),
  spread: whole(8, 1, 24),
  depth: whole(3, 1, 7),
  creases: whole(8, 1, 14),
  turn: whole(30, -180, 180),
  // Step 8
  model: word(...settings.models),
  rows: among(1600, settings.allRows),
  idle: whole(0, 0, settings.maxIdle),
});
export const { state, set } = kept;
