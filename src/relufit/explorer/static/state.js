// Everything that a reader can set. It lives in the address, after the #, so a link restores it.

import { clamp, nearest } from "./numbers.js";
import { isLive, settings } from "./source.js";

export const MAX_UNITS = 8;
export const MAX_KNOTS = 9;
export const DRAWN_HEIGHTS = 33;

// A field reads its text from the address, and gives undefined for what makes no sense.
const finite = (text) => (text.trim() && Number.isFinite(+text) ? +text : undefined);
const number = (initial, fit = (value) => value) => ({
  initial,
  read: (text) => (finite(text) === undefined ? undefined : fit(+text)),
});
const between = (initial, low, high) => number(initial, (value) => clamp(value, low, high));
const whole = (initial, low, high) => number(initial, (v) => clamp(Math.round(v), low, high));
const among = (initial, values) => number(initial, (value) => nearest(values, value));
const word = (...words) => ({ initial: words[0], read: (text) => words.find((w) => w === text) });
const text = (initial) => ({ initial, read: (typed) => typed.slice(0, 200) });
const rows = (initial, limit, isValid) => ({
  initial,
  write: (value) => value.map((row) => row.join("*")).join("_"),
  read(spelled) {
    const value = spelled ? spelled.split("_").map((row) => row.split("*").map(finite)) : [];
    const fits = (row) =>
      row.length === initial[0].length && row.every((v) => Math.abs(v) <= limit);
    return value.every(fits) && isValid(value) ? value : undefined;
  },
});

const spansInterval = (knots) =>
  knots.length <= MAX_KNOTS &&
  knots[0]?.[0] === 0 &&
  knots.at(-1)[0] === 8 &&
  knots.every(([x], i) => i === 0 || x > knots[i - 1][0]);
const firstDrawing = Array.from({ length: DRAWN_HEIGHTS }, (_, i) => [
  Math.round(70 * Math.sin(i / 2.6) * Math.exp(-i / 24)),
]);
const table = settings.tables.file;
const targets = [...Object.keys(settings.curves), ...(isLive ? ["formula", "drawing"] : [])];

const FIELDS = {
  step: whole(1, 1, 7),
  theme: word("auto", "light", "dark"),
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
  // The target
  target: table ? word("table", ...targets) : word(...targets, ...(isLive ? ["table"] : [])),
  formula: text("exp(-x) * cos(4*x)"),
  low: number(0),
  high: number(3),
  drawing: rows(firstDrawing, 100, (all) => all.length === DRAWN_HEIGHTS),
  table: text("file"),
  x: whole(table?.x ?? 0, 0, Infinity),
  y: whole(table?.y ?? 1, 0, Infinity),
  // Steps 4 to 6
  pieces: whole(5, 1, settings.maxWidth),
  width: among(20, settings.widths),
  method: word("plain", "adam"),
  rate: among(settings.sweepRate, settings.rates),
  seed: whole(1, 1, settings.seeds),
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
};

export const state = {};
let listener = () => {};
let waiting = 0;

export function onChange(callback) {
  listener = callback;
}

/** A move to another step gets an entry in the history. Other changes amend the current one. */
export function set(changes) {
  const moves = "step" in changes && changes.step !== state.step;
  clearTimeout(waiting);
  if (moves) amendAddress();
  Object.assign(state, changes);
  if (moves) history.pushState(null, "", address());
  else waiting = setTimeout(amendAddress, 150); // browsers ration these calls
  listener();
}

function amendAddress() {
  history.replaceState(null, "", address());
}

function address() {
  const given = new URLSearchParams();
  for (const [key, { initial, write = String }] of Object.entries(FIELDS)) {
    if (key === "step" || write(state[key]) !== write(initial)) given.set(key, write(state[key]));
  }
  return `${location.href.split("#")[0]}#${given}`;
}

function readAddress() {
  clearTimeout(waiting);
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [key, { initial, read }] of Object.entries(FIELDS)) {
    state[key] = (given.has(key) ? read(given.get(key)) : undefined) ?? initial;
  }
  listener();
}

addEventListener("hashchange", readAddress);
readAddress();
