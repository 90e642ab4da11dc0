// Small sums on numbers, and how numbers are written.

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const tenths = (value) => Math.round(value * 10) / 10;
export const extent = (values) => [Math.min(...values), Math.max(...values)];

/** The range, widened where it must be to hold these values with some room. */
export function holding([low, high], values) {
  const room = 0.06 * (Math.max(high, ...values) - Math.min(low, ...values));
  const [least, most] = extent(values);
  return [least < low ? least - room : low, most > high ? most + room : high];
}

/** The item with the least `cost`; the first of equals. */
export const least = (items, cost) =>
  items.reduce((best, item) => (cost(item) < cost(best) ? item : best), items[0]);

export const nearest = (values, wanted) => least(values, (value) => Math.abs(value - wanted));

/** A range with room on both sides, even if it is a single value. */
export function padded([low, high], share) {
  const room = share * (high - low || 10 * Math.abs(high) || 10);
  return [low - room, high + room];
}

const minus = (text) => text.replace("-", "−");
export const raised = (power) => String(power).replace(/./g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻");

/** To so many significant digits, but keeping every digit before the point. */
export function short(value, digits = 3) {
  const [mantissa, power] = value
    .toExponential(digits - 1)
    .split("e")
    .map(Number);
  if (power < -3 || power > 5) return `${minus(String(mantissa))} × 10${raised(power)}`;
  return minus(String(+value.toFixed(Math.max(digits - 1 - power, 0))));
}

export const fixed = (value, decimals = 1) =>
  minus((+value.toFixed(decimals) + 0).toFixed(decimals));

/** As a term that follows another: "+ 1.5" or "− 1.5". */
export const signed = (value, write = fixed) =>
  `${write(value).startsWith("−") ? "−" : "+"} ${write(Math.abs(value))}`;

export const grouped = (count) => count.toLocaleString("en");
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A place in a range of this length, with the digits that tell it from its neighbours. */
export function place(value, length) {
  const shared = Math.floor(Math.log10(Math.abs(value) / length));
  return short(Math.abs(value) < 1e-12 * length ? 0 : value, clamp(4 + shared, 3, 15));
}

/** How many characters of hh:mm:ss.sss tell times apart across a range of this length. */
const timeDigits = (length) => (length > 3600 ? 5 : length > 20 ? 8 : 12);

/** Seconds since 1970 as a date, with the time of day if the range is short. */
export function date(seconds, length) {
  const [day, time] = new Date(Math.round(seconds * 1000)).toISOString().split("T");
  return length > 20 * 86400 ? day : `${day} ${time.slice(0, timeDigits(length))}`;
}

/** Seconds as hours and minutes, and as much more as the range needs. Hours may pass 24. */
export function clock(seconds, length) {
  const thousandths = Math.round(Math.abs(seconds) * 1000);
  const rest = new Date(thousandths % 3.6e6).toISOString().slice(13, 11 + timeDigits(length));
  return `${seconds < 0 ? "−" : ""}${Math.floor(thousandths / 3.6e6)}${rest}`;
}
