// Step 2: a hidden layer adds hinges, and the sum is a polyline.

import { action, button, legend, onClick, plot, readouts, show, slider } from "../controls.js";
import { hingeOf, kinkOf, networkAt, toPolyline } from "../network.js";
import { counted, fixed, holding, least, short, signed } from "../numbers.js";
import { Plot } from "../plot.js";
import { MAX_UNITS, set, state } from "../state.js";

const VIEW = [-4.2, 4.2];
const INTERVAL = [-3, 3];

export const name = "A sum";
export const title = "Hinges add up to a polyline";
export const story = `
  <p>A hidden layer is several units side by side, and the network's output is their sum plus a
  constant. Between kinks, every unit is straight, so the sum is straight too.</p>
  <p>Each unit brings at most one kink: <var>M</var> units make at most <var>M</var> + 1 pieces.
  Push a kink into the shade, and its unit adds only a straight line to the interval.</p>`;

const term = (j) =>
  `<label><input type="radio" name="unit" data-key="unit" value="${j}"><span data-show="term${j}"></span></label>`;
export const figure = `
  <div class="equation terms" role="radiogroup" aria-label="The formula. Choose a unit to change.">
    <span data-show="constant"></span>${Array.from({ length: MAX_UNITS }, (_, j) => term(j)).join("")}
  </div>
  ${legend({ network: "the sum", chosen: "the unit you chose", unit: "the other units" })}
  ${plot("sum", "tall")}`;
export const controls = `
  <div class="row">${button("add", "Add a unit")}${button("remove", "Remove this unit")}</div>
  <fieldset class="chosen"><legend data-show="chosen"></legend>
    ${slider("a", "<var>a</var> input weight", { min: -3, max: 3, step: 0.1 })}
    ${slider("b", "<var>b</var> bias", { min: -4, max: 4, step: 0.1 })}
    ${slider("v", "<var>v</var> output weight", { min: -3, max: 3, step: 0.1 })}
  </fieldset>
  ${slider("c", "<var>c</var> constant", { min: -3, max: 3, step: 0.1 })}
  ${readouts({ units: "Units", pieces: "Pieces", most: "At most" })}`;

const unitsNow = () => state.units.map(([a, b, v]) => ({ a, b, v }));
const chosenNow = () => Math.min(state.unit, state.units.length - 1);
const isInside = (unit) => Math.abs(kinkOf(unit)) < INTERVAL[1];

function verdict(unit) {
  if (!unit.v) return "has no weight, so it adds nothing";
  if (isInside(unit)) return `has its kink at ${short(kinkOf(unit))}`;
  return unit.b > 0 ? "adds only a straight line here" : "is off on the whole interval";
}

/** A unit whose kink is as far as can be from the others, and which bends the sum back to zero. */
function newUnit() {
  const taken = [...INTERVAL, ...unitsNow().filter(isInside).map(kinkOf)];
  const places = Array.from({ length: 11 }, (_, i) => i / 2 - 2.5);
  const kink = least(places, (x) => -Math.min(...taken.map((other) => Math.abs(other - x))));
  const a = kink < 0 ? -1 : 1;
  return [a, -a * kink + 0, networkAt({ c: state.c, units: unitsNow() }, 3 * a) > 0 ? -1 : 1];
}

export function mount(root) {
  const chart = new Plot(root, "sum");
  onClick(root, {
    add: () => set({ units: [...state.units, newUnit()], unit: state.units.length }),
    remove: () => set({ units: state.units.toSpliced(chosenNow(), 1) }),
  });

  function change({ unit, c, ...weights }) {
    if (unit !== undefined) return set({ unit: +unit });
    if (c !== undefined) return set({ c });
    const { a, b, v } = { ...unitsNow()[chosenNow()], ...weights };
    set({ units: state.units.with(chosenNow(), [a, b, v]) });
  }

  function draw() {
    const [units, chosen] = [unitsNow(), chosenNow()];
    const network = { c: state.c, units };
    const inside = toPolyline(network, ...INTERVAL);
    const pieces = inside.x.length - 1;
    const terms = units.map(({ a, b, v }, j) => [
      `term${j}`,
      `${signed(v)} max(0, ${fixed(a)} x ${signed(b)})`,
    ]);
    show(root, {
      ...Object.fromEntries(terms),
      constant: `y = ${fixed(state.c)}`,
      chosen: units.length ? `Unit ${chosen + 1} ${verdict(units[chosen])}` : "No units",
      units: units.length,
      pieces,
      most: units.length + 1,
    });
    root.querySelectorAll(".terms label").forEach((label, j) => (label.hidden = j >= units.length));
    action(root, "add").disabled = units.length === MAX_UNITS;
    action(root, "remove").disabled = root.querySelector("fieldset").disabled = !units.length;

    const label = `The sum of ${counted(units.length, "unit")}: a polyline of ${counted(pieces, "piece")}`;
    const y = { range: holding([-4, 4], inside.y), title: "y" };
    chart.begin({ x: { range: VIEW, title: "x" }, y, label });
    for (const side of [0, 1]) chart.band(VIEW[side], INTERVAL[side], "shade");
    units.forEach((unit, j) =>
      chart.line(hingeOf(unit, ...VIEW), j === chosen ? "chosen" : "unit"),
    );
    chart.line(toPolyline(network, ...VIEW), "dashed network");
    chart.line(inside, "fit bold network");
    units.forEach((unit, j) => {
      if (!unit.a) return;
      const x = [kinkOf(unit), kinkOf(unit)];
      chart.line({ x, y: [0, networkAt(network, x[0])] }, "rule");
      chart.marks({ x, y: [0, 0] }, j === chosen ? "chosen" : "unit", 0.3);
    });
    chart.marks({ x: inside.x.slice(1, -1), y: inside.y.slice(1, -1) }, "knot network", 0.42);
    return { values: { a: 0, b: 0, v: 0, ...units[chosen], unit: chosen } };
  }
  return { draw, change };
}
