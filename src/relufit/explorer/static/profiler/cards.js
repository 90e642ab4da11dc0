// One card for each input: its name, a chart for each output, and its slider or its choice.

import { finite } from "../address.js";
import { element, plot, slider } from "../controls.js";
import { titleOf, written } from "../notation.js";
import { inputs, set, state } from "./state.js";

const lengthOf = ({ stops, log }, value) => (log ? value : stops.at(-1) - stops[0]);

/** An input's value in words. */
export const reading = (input, value) =>
  input.levels[value] ?? written(input, value, lengthOf(input, value));

/** The markup of the cards, with `rows` charts in each. Names go in later, as text. */
export const cards = (rows) =>
  `<div class="cards">${inputs
    .map(
      ({ levels, stops }, j) => `<section class="card" aria-labelledby="name${j}">
    <div class="row"><h2 id="name${j}"></h2>
      <label><input type="checkbox" aria-describedby="name${j}">Hold</label></div>
    ${Array.from({ length: rows }, (_, k) => plot(`${j}-${k}`, "profile")).join("")}
    ${
      levels.length
        ? `<select id="x${j}" aria-labelledby="name${j}"></select>`
        : `<div class="row setting">${slider(`x${j}`, "", { values: stops })}
          <input data-field inputmode="decimal" aria-labelledby="name${j}"></div>`
    }
  </section>`,
    )
    .join("")}</div>`;

/** Returns the function that brings the cards up to date, given the names of those off the data. */
export function mountCards(root) {
  const updates = inputs.map((input, j) => mountCard(root.querySelectorAll(".card")[j], input, j));
  return (outside) => updates.forEach((update) => update(outside));
}

function mountCard(card, input, j) {
  const [hold, select, field] = ["[type=checkbox]", "select", "[data-field]"].map((each) =>
    card.querySelector(each),
  );
  const key = `x${j}`;
  card.querySelector("h2").textContent = titleOf(input);
  hold.onchange = () => set({ [`hold${j}`]: +hold.checked });
  if (select) {
    select.append(...input.levels.map((level, value) => element("option", { value }, level)));
    select.onchange = () => set({ [key]: +select.value });
  } else {
    card.querySelector(`label[for=${key}]`).textContent = input.name;
    card.classList.add(input.kind);
    field.onchange = () => take(field, input, key);
  }

  return (outside) => {
    card.classList.toggle("outside", outside.includes(input.name));
    hold.checked = state[`hold${j}`];
    if (select) select.value = state[key];
    else if (field.shown !== state[key]) {
      field.setCustomValidity("");
      field.value = reading(input, (field.shown = state[key]));
    }
  };
}

/** Set an input to what was typed, or say why not. */
function take(field, input, key) {
  const { stops, whole, kind } = input;
  const value = READERS[kind](field.value.replace("−", "-").trim());
  const [low, high] = [stops[0], stops.at(-1)];
  const isAllowed = whole ? stops.includes(value) : value >= low && value <= high;
  const range = `${reading(input, low)} to ${reading(input, high)}`;
  field.setCustomValidity(isAllowed ? "" : `Type a value that the slider has, from ${range}.`);
  if (field.reportValidity()) set({ [key]: value });
}

const READERS = {
  number: finite,
  date: (text) => (/^\d{4}-/.test(text) ? Date.parse(text.replace(/ (.*)/, "T$1Z")) / 1000 : NaN),
  clock: (text) =>
    /^\d+:/.test(text)
      ? text.split(":").reduce((sum, part, i) => sum + part * 60 ** (2 - i), 0)
      : NaN,
};
