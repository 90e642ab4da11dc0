// The profiler: shows the model's answer at the sliders' point, and asks it for the optimum.

import { action, button, choice, element, legend, listen, plot, show, sync } from "../controls.js";
import { keepDrawn, main } from "../frame.js";
import { titleOf, written } from "../notation.js";
import { place } from "../numbers.js";
import { ask, settings } from "../source.js";
import { cards, mountCards, reading } from "./cards.js";
import { mountCurve, mountProfiles } from "./charts.js";
import { inputs, kept, moveTo, outputs, pointNow, set, state } from "./state.js";

const { areClasses, coverage, isCurve, fixed } = settings;
const listed = (names) => new Intl.ListFormat("en-GB").format(names);
const DEPARTURES = {
  beyond: (names) => `This is outside the data's range of ${names}.`,
  apart: (names) => `In the data ${names} move together, but not here.`,
  unusual: (names) => `Under 1% of the data have such a prediction of ${names}.`,
};
const KEYS = {
  network: "prediction",
  ...(coverage && { "network swatch": `${100 * coverage}% interval` }),
  ...(!isCurve && { "chosen dashed": "present point", "unit swatch": "outside the data" }),
};

main.className = "profiler";
main.innerHTML = `
  <div class="summary">
    <dl class="readouts">${(isCurve ? [0] : outputs)
      .map(
        (_, k) => `<div><dt data-show="output${k}"></dt>
          <dd><span data-show="value${k}">…</span> <span class="hint" data-show="interval${k}"></span></dd></div>`,
      )
      .join("")}</dl>
    <div class="warning"><p class="alert" role="status" data-show="departure"></p></div>
  </div>
  <div class="row goal">
    ${choice("sense", "Goal", { max: "Highest", min: "Lowest" })}
    <select id="output" aria-label="Output to optimise" ${outputs.length > 1 ? "" : "hidden"}></select>
    ${button("optimum", "Go to the optimum", "primary")}${button("reset", "Reset")}
    <span class="hint" role="status" data-show="search"></span>
  </div>
  <p class="alert" role="alert" data-show="refusal"></p>
  <div class="results ${inputs.length * outputs.length <= 5 ? "few" : ""}">
    <div>${legend(KEYS)}${isCurve ? plot("curve", "half") : ""}</div>
    ${cards(isCurve ? 0 : outputs.length)}
  </div>
  <p class="hint" data-show="fixed"></p>`;

const chooser = document.getElementById("output");
const updateCards = mountCards(main);
const drawCharts = (isCurve ? mountCurve : mountProfiles)(main);
let asked = null;
let answered = null; // the latest answer that is whole
let drawn = ""; // what the charts show, so that they are not drawn again for nothing
let search = null; // {answer, problem}, for as long as it describes the page

document.title = document.getElementById("name").textContent = `Profiler: ${settings.name}`;
chooser.append(...outputs.map((name, value) => element("option", { value }, name)));
chooser.onchange = () => set({ output: +chooser.value });
listen(main, set);
action(main, "reset").onclick = () => moveTo(inputs.map(({ start }) => start));
action(main, "optimum").onclick = () => {
  search = { answer: ask("optimum", problemNow()), problem: JSON.stringify(problemNow()) };
  set({});
};
const heldAt = ({ axis, value }) =>
  `${titleOf(axis)} = ${typeof value === "number" ? written(axis, value, axis.kind === "number" ? Math.abs(value) || 1 : 60) : (value ?? "a gap")}`;
show(main, {
  fixed: fixed.length ? `Inputs without a slider: ${fixed.map(heldAt).join(", ")}.` : "",
});

function problemNow() {
  const held = [...inputs.keys()].filter((j) => state[`hold${j}`]);
  return { point: pointNow(), held, output: state.output, sense: state.sense };
}

/** Move the sliders once the search ends. It is dropped as soon as the reader changes anything. */
function followSearch() {
  if (search?.problem !== JSON.stringify(problemNow())) search = null;
  const best = search?.answer.items[0];
  if (best && String(best.point) !== String(pointNow())) {
    search.problem = JSON.stringify({ ...problemNow(), point: best.point });
    moveTo(best.point);
  }
  if (!search || search.answer.refusal) return "";
  if (!best) return "Searching…";
  return best.proved
    ? "This is the model's optimum."
    : "This is the best point found; a better one is not ruled out.";
}

function predictions({ here: { y, low, high }, departures }) {
  const texts = (isCurve ? [state.output] : [...outputs.keys()]).flatMap((k, row) => {
    const write = (value) =>
      areClasses
        ? value.toFixed(3)
        : place(value, (low && 10 * (high[k] - low[k])) || Math.abs(value) || 1);
    return [
      [`output${row}`, outputs[k]],
      [`value${row}`, write(y[k])],
      [`interval${row}`, low ? `${write(low[k])} to ${write(high[k])}` : ""],
    ];
  });
  // One reason is enough, and fits on a phone. The server gives the plainest first.
  const kind = departures[0]?.kind;
  const alike =
    kind === "apart" ? [departures[0]] : departures.filter((each) => each.kind === kind);
  const departure = DEPARTURES[kind]?.(listed(alike.flatMap(({ names }) => names))) ?? "";
  return { ...Object.fromEntries(texts), departure };
}

function draw() {
  const status = followSearch();
  // One question at a time. Cancelling it at each move would show nothing until the slider rests.
  if (asked?.done) answered = asked;
  if (asked?.done !== false) asked = ask("profile", { point: pointNow() });
  if (asked.done) answered = asked;

  const profile = answered?.items[0];
  const readings = inputs.map((input, j) => [`x${j}`, reading(input, state[`x${j}`])]);
  sync(main, state, Object.fromEntries(readings));
  chooser.value = state.output;
  updateCards(profile?.departures.flatMap(({ names }) => names) ?? []);
  show(main, { search: status, refusal: answered?.refusal || (search?.answer.refusal ?? "") });
  main.classList.toggle("stale", Boolean(answered?.refusal));
  const wanted = String([answered?.key, state.output, main.clientWidth, innerHeight]);
  if (profile && drawn !== wanted) {
    drawn = wanted;
    show(main, predictions(profile));
    drawCharts(profile, state.output);
  }
  return !asked.done || search?.answer.done === false;
}

keepDrawn(kept, draw);
