// The target of steps 4 to 6: choosing it, and drawing it.

import { action, button, choice, element, plot, show } from "./controls.js";
import { valuesAt } from "./network.js";
import { clamp, counted, date, extent, grouped, padded, place } from "./numbers.js";
import { mountSketch } from "./sketch.js";
import { ask, isLive, settings, upload } from "./source.js";
import { set, state } from "./state.js";
import { dateTicks, plainTicks } from "./ticks.js";

const names = Object.keys(settings.curves).map((name) => [
  name,
  name[0].toUpperCase() + name.slice(1),
]);
const options = {
  ...Object.fromEntries(names),
  ...(isLive && { formula: "Formula", drawing: "Draw" }),
  ...((isLive || settings.tables.file) && { table: isLive ? "Your file" : "Data" }),
};

export const picker = `<div class="picker">
  <div class="row"><span class="caption">Target</span>${choice("target", "Target", options)}
    <span class="spelled" data-show="spelled"></span></div>
  <div class="row" data-for="formula">
    <label class="grow">y = <input data-field="formula" maxlength="200" spellcheck="false" autocapitalize="off" aria-label="Formula"></label>
    <label>from <input data-field="low" type="number" step="any"></label>
    <label>to <input data-field="high" type="number" step="any"></label>
  </div>
  <div data-for="drawing">${plot("sketch", "sketch")}</div>
  <div class="row" data-for="table">
    ${button("open", "Open a file…")}<input type="file" hidden>
    <label data-axis="x">x <select aria-label="Column for x"></select></label>
    <label data-axis="y">y <select aria-label="Column for y"></select></label>
    <span class="hint" data-show="account"></span>
  </div>
  <p class="alert" role="alert" data-show="refusal"></p>
</div>`;

function spelling() {
  const { target, formula, low, high, drawing, table, x, y } = state;
  if (target === "formula") return { formula, low, high };
  if (target === "drawing") return { heights: drawing.map(([height]) => height / 100) };
  return target === "table" ? { table, x, y } : { curve: target };
}

/**
 * Returns a function to call on each draw, with the step's questions about the target as
 * [name, question]. It gives {target, answers, busy}, with no target until one has arrived.
 */
export function mountPicker(root) {
  const fields = root.querySelectorAll("[data-field]");
  const chooser = root.querySelector("[type=file]");
  const drawSketch = mountSketch(root);
  let unread = null; // a file that was refused, and the target at the time

  for (const input of fields) {
    input.oninput = () => {
      const value = input.type === "number" ? input.valueAsNumber : input.value;
      if (!Number.isNaN(value)) set({ [input.dataset.field]: value });
    };
  }
  for (const label of root.querySelectorAll("[data-axis]")) {
    label.onchange = ({ target }) => set({ [label.dataset.axis]: +target.value });
  }

  async function take(file) {
    if (!file || !isLive) return;
    const { key, table, refusal } = await upload(file);
    chooser.value = "";
    unread = refusal && { refusal, at: JSON.stringify(spelling()) };
    if (table) settings.tables[key] = table;
    set(table ? { target: "table", table: key, x: table.x, y: table.y } : {});
  }
  Object.assign(action(root, "open"), { hidden: !isLive, onclick: () => chooser.click() });
  chooser.onchange = () => take(chooser.files[0]);
  root.ondragover = () => root.classList.toggle("dropping", isLive);
  root.ondragleave = () => root.classList.remove("dropping");
  root.ondrop = (event) => {
    root.classList.remove("dropping");
    take(event.dataTransfer.files[0]);
  };

  return (...questions) => {
    for (const row of root.querySelectorAll("[data-for]"))
      row.hidden = row.dataset.for !== state.target;
    for (const input of fields) {
      if (input !== document.activeElement) input.value = state[input.dataset.field];
    }
    if (state.target === "drawing") drawSketch();
    const table = Object.hasOwn(settings.tables, state.table) ? settings.tables[state.table] : null;
    offerColumns(root, table);

    const spelled = spelling();
    const noFile = state.target === "table" && !table;
    const all = noFile
      ? []
      : [["target"], ...questions].map(([name, more]) => ask(name, { target: spelled, ...more }));
    const target = all[0]?.items[0];
    const refusal = all.find((answer) => answer.refusal)?.refusal ?? "";
    if (unread?.at !== JSON.stringify(spelled)) unread = null;
    const curve = settings.curves[state.target]?.replaceAll("*", "").replace("^2", "²");
    show(root, {
      spelled: curve ? `y = ${curve}` : "",
      account: table
        ? account(table, target)
        : "CSV, TSV, xlsx or Parquet. It stays on this machine.",
      refusal: unread?.refusal ?? refusal,
    });
    root.classList.toggle("stale", noFile || Boolean(refusal));
    root.classList.toggle("empty", noFile);
    root.querySelector("[data-show=account]").title = table?.account ?? "";
    return { target, answers: all.slice(1), busy: all.some((answer) => !answer.done) };
  };
}

function offerColumns(root, table) {
  for (const label of root.querySelectorAll("[data-axis]")) {
    const [axis, select] = [label.dataset.axis, label.querySelector("select")];
    label.hidden = !table;
    if (table && select.table !== table) {
      const offered = table[`${axis}Choices`];
      select.replaceChildren(
        ...offered.map((value) => element("option", { value }, table.columns[value])),
      );
      select.table = table;
    }
    select.value = state[axis];
  }
}

function account(table, target) {
  if (!target) return table.name;
  const gaps = target.leftOut ? `, ${counted(target.leftOut, "row")} with a gap left out` : "";
  const drawn = target.x.length < target.count ? `, ${grouped(target.x.length)} of them drawn` : "";
  return `${table.name}: ${counted(target.count, "point")}${drawn}${gaps}`;
}

export const intervalOf = (target) => [target.x[0], target.x.at(-1)];

/** A place on the target's x axis, in words. */
export function placeOn(target, x) {
  const [low, high] = intervalOf(target);
  return (target.dates ? date : place)(x, high - low);
}

/** Axes in the target's own units. Charts that are stacked share the y axis's `margin`. */
export function axesOf(target, room = 0.02) {
  const range = padded(extent(target.y), 0.12);
  const longest = Math.max(...plainTicks(...range, 8).map(([, label]) => label.length));
  return {
    x: { range: padded(intervalOf(target), room), ticks: target.dates ? dateTicks : plainTicks },
    y: { range, title: target.yName, margin: Math.max(3.8, 1 + 0.56 * longest) },
  };
}

/** The target, with a fitted polyline over it. Knots shrink when they crowd the line. */
export function drawFit(chart, target, polyline, style) {
  if (target.isCurve) chart.line(target, "truth");
  else chart.marks(target, "data", clamp(2.4 / Math.sqrt(target.x.length), 0.13, 0.36));
  if (!polyline) return;
  chart.line(polyline, `fit ${style}`);
  chart.svg.append(chart.clipped); // in front of the points
  const crowded = (chart.right - chart.left) / polyline.x.length < 0.8 * chart.em;
  chart.marks(polyline, `knot ${style}`, crowded ? 0.17 : 0.3);
}

/** Target minus fit, magnified to fill the chart, with the `bound` if that is near enough to show. */
export function drawResiduals(chart, target, polyline, bound = null) {
  const axes = axesOf(target);
  const y = valuesAt(polyline, target.x).map((fitted, i) => target.y[i] - fitted);
  const worst = Math.max(...y.map(Math.abs), 1e-6 * target.spread);
  const limits = bound !== null && bound < 4 * worst ? [-bound, bound] : [];
  const reach = 1.15 * Math.max(worst, ...limits);
  const title = `What is left: target − fit${limits.length ? ", and the bound (dashed)" : ", magnified"}`;
  chart.begin({
    x: { ...axes.x, title: target.xName },
    y: { range: [-reach, reach], title, margin: axes.y.margin, ticks: null },
    label: title,
  });
  chart.line({ x: axes.x.range, y: [0, 0] }, "zero");
  for (const limit of limits) chart.line({ x: axes.x.range, y: [limit, limit] }, "dashed");
  if (target.isCurve) {
    const [low, high] = intervalOf(target);
    chart.area({ x: [low, ...target.x, high], y: [0, ...y, 0] }, "wash ink");
    chart.line({ x: target.x, y }, "ink");
  } else {
    chart.stems({ x: target.x, y }, y.length > 300 ? "unit" : "ink");
  }
}
