// A page's state lives in its address, after the #, so a link or a reload restores it.

import { clamp, nearest } from "./numbers.js";

const PAUSE = 350; // milliseconds between changes of the address, which browsers ration

// A field reads its text from the address, and gives undefined for what makes no sense.
export const finite = (text) => (text.trim() && Number.isFinite(+text) ? +text : undefined);
const number = (initial, fit) => ({
  initial,
  read: (text) => (finite(text) === undefined ? undefined : fit(+text)),
});
export const between = (initial, low, high) => number(initial, (value) => clamp(value, low, high));
export const whole = (initial, low, high) =>
  number(initial, (v) => clamp(Math.round(v), low, high));
export const among = (initial, values) => number(initial, (value) => nearest(values, value));
export const word = (...words) => ({
  initial: words[0],
  read: (text) => words.find((w) => w === text),
});
export const text = (initial) => ({ initial, read: (typed) => typed.slice(0, 200) });
export const rows = (initial, limit, isValid) => ({
  initial,
  write: (value) => value.map((row) => row.join("*")).join("_"),
  read(spelled) {
    const value = spelled ? spelled.split("_").map((row) => row.split("*").map(finite)) : [];
    const fits = (row) =>
      row.length === initial[0].length && row.every((v) => Math.abs(v) <= limit);
    return value.every(fits) && isValid(value) ? value : undefined;
  },
});

/**
 * The state of these fields and of the theme, as {state, set, onChange}. A change of `step` gets
 * an entry in the history. Other changes amend the current entry.
 */
export function keepInAddress(own) {
  const fields = { ...own, theme: word("auto", "light", "dark") };
  const state = {};
  let listener = () => {};
  let waiting = 0;
  let known = ""; // the address as it was last read or written

  function address() {
    const given = new URLSearchParams();
    for (const [key, { initial, write = String }] of Object.entries(fields)) {
      if (key === "step" || write(state[key]) !== write(initial)) given.set(key, write(state[key]));
    }
    return `${location.href.split("#")[0]}#${given}`;
  }

  function record(how) {
    history[how](null, "", address());
    known = location.hash;
  }

  function amend() {
    clearTimeout(waiting);
    waiting = 0;
    if (location.hash === known) record("replaceState"); // or Back was pressed, and is yet to be read
  }

  function set(changes) {
    const moves = "step" in changes && changes.step !== state.step;
    if (moves) amend();
    Object.assign(state, changes);
    if (moves) record("pushState");
    else waiting ||= setTimeout(amend, PAUSE); // not put off by later changes, which may never end
    listener();
  }

  function read() {
    const given = new URLSearchParams((known = location.hash).slice(1));
    for (const [key, field] of Object.entries(fields)) {
      state[key] = (given.has(key) ? field.read(given.get(key)) : undefined) ?? field.initial;
    }
  }

  addEventListener("hashchange", () => {
    const { theme } = state; // the reader's preference, which Back must not undo
    read();
    set({ theme });
  });
  read();
  return { state, set, onChange: (callback) => (listener = callback) };
}
