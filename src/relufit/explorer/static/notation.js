// How a column of the user's is written. An axis is {name, kind, unit}, as the server gives it.

import { clock, date, place } from "./numbers.js";
import { clockTicks, dateTicks, plainTicks } from "./ticks.js";

export const ticksOf = ({ kind }) => ({ date: dateTicks, clock: clockTicks })[kind] ?? plainTicks;

export const titleOf = ({ name, unit }) =>
  unit && !name.includes(unit) ? `${name} (${unit})` : name;

/** A value, with the digits that tell it from others across a range of this length. */
export const written = ({ kind }, value, length) =>
  (({ date, clock })[kind] ?? place)(value, length);

/** The room in em that the labels of a y axis need. */
export const marginFor = (range, ticks = plainTicks) =>
  1 + 0.56 * Math.max(...ticks(...range, 8).map(([, label]) => label.length));
