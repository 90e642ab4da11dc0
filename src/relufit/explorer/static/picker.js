// Choosing the target of steps 4 to 6.

import { action, button, choice, element, plot, show } from "./controls.js";
import { counted } from "./numbers.js";
import { mountSketch } from "./sketch.js";
import { ask, isLive, settings } from "./source.js";
import { set, state } from "./state.js";
import { abandon, choicesFor, open, opening } from "./upload.js";

const NEEDS_SERVER = "A saved copy cannot fit a target of your own. Run relufit explore for that.";
const FILE_GONE = "The server no longer holds the file that this link names. Open it again.";

const names = Object.keys(settings.curves).map((name) => [
  name,
  name[0].toUpperCase() + name.slice(1),
]);
const options = {
  ...Object.fromEntries(names),
  formula: "Formula",
  drawing: "Draw",
  table: !isLive && settings.tables.file ? "Data" : "Your file",
};

export const picker = `<div class="picker">
  <div class="row"><span class="caption">Target</span>${choice("target", "Target", options)}
    <span class="spelled" data-show="spelled"></span></div>
  <div class="row" data-for="formula">
    <label class="grow">y = <input data-field="formula" maxlength="200" spellcheck="false" autocapitalize="off" aria-label="Formula"></label>
    <label>from <input data-field="low" class="end" maxlength="200" spellcheck="false" autocapitalize="off"></label>
    <label>to <input data-field="high" class="end" maxlength="200" spellcheck="false" autocapitalize="off"></label>
  </div>
  <div data-for="drawing">${plot("sketch", "sketch")}</div>
  <div class="row" data-for="table">
    ${button("open", "Open a file…")}<input type="file" hidden>
    <label data-axis="x">x <select aria-label="Column for x"></select></label>
    <label data-axis="y">y <select aria-label="Column for y"></select></label>
    <span class="hint" data-show="account"></span>
    <p class="hint assumed" data-show="assumed"></p>
  </div>
  <p class="hint" role="status" data-show="reading"></p>
  <p class="alert" role="alert" data-show="refusal"></p>
  <div class="row choices" role="group" aria-label="Ways to read the file"></div>
</div>`;

const tableNow = () =>
  Object.hasOwn(settings.tables, state.table) ? settings.tables[state.table] : null;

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

  for (const input of fields) input.oninput = () => set({ [input.dataset.field]: input.value });
  root.querySelector(".picker").oninput = ({ target }) => {
    if (target !== chooser) abandon();
    // A link may name a file that is not here. Choosing again goes back to the page's own.
    const { x = 0, y = 1 } = settings.tables.file ?? {};
    if (target.name === "target" && !tableNow()) Object.assign(state, { table: "file", x, y });
  };
  for (const label of root.querySelectorAll("[data-axis]")) {
    label.onchange = ({ target }) => set({ [label.dataset.axis]: +target.value });
  }

  const take = (file) => file && open(file);
  Object.assign(action(root, "open"), { hidden: !isLive, onclick: () => chooser.click() });
  chooser.onchange = () => {
    take(chooser.files[0]);
    chooser.value = "";
  };
  root.ondragover = () => root.classList.toggle("dropping", isLive);
  root.ondragleave = () => root.classList.remove("dropping");
  root.ondrop = (event) => {
    root.classList.remove("dropping");
    take(event.dataTransfer.files[0]);
  };

  return (...questions) => {
    const table = tableNow();
    const noFile = state.target === "table" && !table;
    const needsServer = !isLive && (noFile || ["formula", "drawing"].includes(state.target));
    for (const row of root.querySelectorAll("[data-for]"))
      row.hidden = needsServer || row.dataset.for !== state.target;
    for (const input of fields) {
      if (input !== document.activeElement) input.value = state[input.dataset.field];
    }
    if (state.target === "drawing") drawSketch();
    offerColumns(root, table);
    offerChoices(root.querySelector(".choices"), state.target === "table" && state.table);

    const all =
      noFile || needsServer
        ? []
        : [["target"], ...questions].map(([name, more]) =>
            ask(name, { target: spelling(), ...more }),
          );
    const [target, answers] = [all[0]?.items[0], all.slice(1)];
    const refusal = needsServer
      ? NEEDS_SERVER
      : noFile && state.table !== "file"
        ? FILE_GONE
        : (all.find((answer) => answer.refusal)?.refusal ?? "");
    const isReading = Boolean(opening && !opening.refusal);
    const curve = settings.curves[state.target]?.replaceAll("*", "").replace("^2", "²");
    show(root, {
      spelled: curve ? `y = ${curve}` : "",
      account: table
        ? account(table, target)
        : "CSV, TSV, xlsx or Parquet. It stays on this machine.",
      assumed: table?.account ?? "",
      reading: isReading ? `Reading ${opening.file.name}…` : "",
      refusal: opening ? (opening.refusal ?? "") : refusal,
    });
    // Until its own fit arrives, a step goes on showing the last one, which is then dimmed.
    const isFresh = target && answers.some(({ items }) => items.length);
    root.classList.toggle("stale", isReading || !isFresh);
    root.classList.toggle("empty", noFile && isLive);
    return { target, answers, busy: isReading || all.some((answer) => !answer.done) };
  };
}

function offerChoices(row, key) {
  const choices = choicesFor(key);
  const offer = JSON.stringify([opening?.refusal ?? key, choices]);
  if (row.offer === offer) return; // new buttons would lose the focus
  row.offer = offer;
  row.replaceChildren(
    ...choices.map(({ label, take }) =>
      element("button", { type: "button", onclick: take }, label[0].toUpperCase() + label.slice(1)),
    ),
  );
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
  const drawn = target.isThinned ? ", drawn by their highs and lows" : "";
  return `${table.name}: ${counted(target.count, "point")}${drawn}${gaps}`;
}
