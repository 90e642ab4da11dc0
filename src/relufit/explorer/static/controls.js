// Markup for the controls, and what ties them to the state.
// The markup is built from our own words only. A user's text goes in through `show` and `element`.

import { fixed, nearest } from "./numbers.js";

/**
 * A slider over `min` to `max` by `step`, or over a list of `values`. On a phone, a `pinned` one
 * stays in sight while its picture does.
 */
export function slider(key, label, { min = 0, max, step = 1, values, pinned = false }) {
  const ladder = values ? `data-values="${values}"` : "";
  return `<div class="slider ${pinned ? "pinned" : ""}">
    <label for="${key}">${label}</label><span data-reading="${key}" aria-hidden="true"></span>
    <input type="range" id="${key}" data-key="${key}" ${ladder}
      min="${min}" max="${values ? values.length - 1 : max}" step="${step}">
  </div>`;
}

/** A row of radio buttons, from {value: label}. */
export function choice(key, label, options) {
  const buttons = Object.entries(options).map(
    ([value, text]) =>
      `<label><input type="radio" name="${key}" data-key="${key}" value="${value}"><span>${text}</span></label>`,
  );
  return `<div class="choice" role="radiogroup" aria-label="${label}">${buttons.join("")}</div>`;
}

export const button = (action, label, style = "") =>
  `<button type="button" data-action="${action}" class="${style}">${label}</button>`;

/** Numbers under their labels, from {name: label}. `show` fills them in. */
export const readouts = (labels) =>
  `<dl class="readouts">${Object.entries(labels)
    .map(([name, label]) => `<div><dt>${label}</dt><dd data-show="${name}">…</dd></div>`)
    .join("")}</dl>`;

/** From {style: label}. */
export const legend = (entries) =>
  `<ul class="legend">${Object.entries(entries)
    .map(([style, label]) => `<li><i class="key ${style}"></i>${label}</li>`)
    .join("")}</ul>`;

export const plot = (name, style = "") => `<div class="plot ${style}" data-plot="${name}"></div>`;

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** Fill the data-show elements from {name: text}. In an equation, x and y are set in italics. */
export function show(root, texts) {
  for (const node of root.querySelectorAll("[data-show]")) {
    const text = texts[node.dataset.show];
    if (text === undefined || node.textContent === String(text)) continue;
    const parts = node.closest(".equation, .spelled") ? text.split(/(?<![a-z])([xy])\b/) : [text];
    node.replaceChildren(...parts.map((part, i) => (i % 2 ? element("var", {}, part) : part)));
  }
}

export const action = (root, name) => root.querySelector(`[data-action="${name}"]`);

export function onClick(root, handlers) {
  for (const [name, handler] of Object.entries(handlers)) action(root, name).onclick = handler;
}

const ladderOf = (input) => input.dataset.values?.split(",").map(Number);

/** Call `change` with {key: value} whenever a slider or a choice is moved. */
export function listen(root, change) {
  root.addEventListener("input", ({ target: input }) => {
    if (!input.dataset.key) return;
    const value =
      input.type === "range" ? (ladderOf(input)?.[input.value] ?? +input.value) : input.value;
    change({ [input.dataset.key]: value });
  });
}

/**
 * Move the sliders and choices to these values. `readings` may word some of them differently, and
 * `ladders` may give a slider the only values that now do anything.
 */
export function sync(root, values, readings = {}, ladders = {}) {
  for (const input of root.querySelectorAll("[data-key]")) {
    const key = input.dataset.key;
    if (input.type === "radio") {
      input.checked = input.value === String(values[key]);
      continue;
    }
    if (ladders[key]) {
      input.dataset.values = ladders[key];
      Object.assign(input, { min: 0, max: ladders[key].length - 1 });
    }
    const ladder = ladderOf(input);
    input.value = ladder ? ladder.indexOf(nearest(ladder, values[key])) : values[key];
    const reading = readings[key] ?? (input.step < 1 ? fixed(values[key]) : String(values[key]));
    input.setAttribute("aria-valuetext", reading);
    input.style.setProperty("--filled", (input.value - input.min) / (input.max - input.min || 1));
    root.querySelector(`[data-reading="${key}"]`).textContent = reading;
  }
}
