// Where an axis gets its labels. Each function gives [value, label] pairs.

import { clamp, clock, date, grouped, raised, short } from "./numbers.js";

const DAY = 86400;
const CLOCK = [1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, DAY, 2 * DAY, 7 * DAY, 14 * DAY];

function roundStep(rough) {
  const decade = 10 ** Math.floor(Math.log10(rough));
  return decade * [1, 2, 5, 10].find((factor) => factor * decade >= 0.999 * rough);
}

function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  const length = clamp(Math.floor(high / step + 1e-9) - first + 1, 0, 50);
  return Array.from({ length }, (_, i) => (first + i) * step);
}

export function plainTicks(low, high, count) {
  const step = roundStep((high - low) / count);
  const digits = (value) => clamp(Math.ceil(Math.log10(Math.abs(value) / step)) + 1, 1, 15);
  return multiples(low, high, step).map((value) => [value, short(value, digits(value))]);
}

export function powerTicks(low, high, count) {
  const [first, last] = [Math.log10(low), Math.log10(high)];
  const powers = multiples(first, last, Math.ceil((last - first) / count));
  return powers.map((power) => [10 ** power, power ? `10${raised(power)}` : "1"]);
}

/** Powers of ten, unless the range is too short to hold two. */
export const logTicks = (low, high, count) =>
  (high > 100 * low ? powerTicks : plainTicks)(low, high, count);

export const doublingTicks = (low, high) =>
  multiples(Math.log2(low), Math.log2(high), 1).map((power) => [2 ** power, String(2 ** power)]);

/** For training steps, which are drawn at step + 1 so that a log axis can start at zero. */
export const stepTicks = (low, high) =>
  [0, 10, 100, 1000].filter((step) => step < high).map((step) => [step + 1, grouped(step)]);

export function clockTicks(low, high, count) {
  const rough = (high - low) / count;
  const step =
    rough < 1
      ? roundStep(rough)
      : (CLOCK.find((each) => each >= rough) ?? DAY * roundStep(rough / DAY));
  return multiples(low, high, step).map((at) => [at, clock(at, step < 1 ? 0 : 60 * step + 1)]);
}

export function dateTicks(low, high, count) {
  const rough = (1.5 * (high - low)) / count;
  const step = CLOCK.find((each) => each >= rough);
  if (step) {
    const label = (at) => (at % DAY ? date(at, 60 * step + 1).slice(11) : date(at, Infinity));
    return multiples(low, high, step).map((at) => [at, label(at)]);
  }
  const months =
    [1, 3, 6].find((n) => n * 31 * DAY >= rough) ??
    12 * Math.max(1, roundStep(rough / (366 * DAY)));
  const month = (seconds) => seconds / (30.436875 * DAY);
  return multiples(month(low) - 1, month(high) + 1, months)
    .map((n) => Date.UTC(1970, n) / 1000)
    .filter((at) => at >= low && at <= high)
    .map((at) => [at, date(at, Infinity).slice(0, months < 12 ? -3 : -6)]);
}
