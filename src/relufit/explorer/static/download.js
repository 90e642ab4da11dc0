// The fit on show, as files: the polyline's knots, and the network's weights.

import { button, element, onClick } from "./controls.js";
import { titleOf } from "./notation.js";
import { clock } from "./numbers.js";

export const downloads = `<div class="row downloads"><span class="caption">Download</span>
  ${button("knots", "Knots (CSV)", "quiet")}${button("weights", "Weights (JSON)", "quiet")}</div>`;

/** `current` gives {target, polyline, network}, or nothing while there is no fit. */
export function mountDownloads(root, current) {
  const offer = (name, write) => () => {
    if (!current()) return;
    const href = URL.createObjectURL(new Blob([write(current())]));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  onClick(root, {
    knots: offer("knots.csv", knotsCsv),
    weights: offer("weights.json", weightsJson),
  });
}

/** Quoted, and marked as text if a spreadsheet would run it. */
const cell = (name) => `"${name.replace(/^\s*[=+\-@]|^[\t\r]/, "'$&").replaceAll('"', '""')}"`;

/** In full, and as the file had it: only dates that had a time zone get one. */
function spelled({ kind, unit }, value) {
  if (kind === "date") return new Date(value * 1000).toISOString().slice(0, unit ? undefined : -1);
  return kind === "clock" ? clock(value, 0).replace("−", "-") : value;
}

function knotsCsv({ target: { xAxis, yAxis }, polyline }) {
  const rows = polyline.x.map((x, i) => `${spelled(xAxis, x)},${spelled(yAxis, polyline.y[i])}\n`);
  return `${cell(xAxis.name)},${cell(yAxis.name)}\n${rows.join("")}`;
}

/** The weights work on plain numbers, so times are named as seconds. */
function inNumbers({ name, kind, unit }) {
  const counting = { date: `seconds since 1970${unit && `, ${unit}`}`, clock: "seconds" };
  return titleOf({ name, unit: counting[kind] ?? unit });
}

function weightsJson({ target, polyline, network: { c, units } }) {
  const all = (name) => units.map((unit) => unit[name]);
  const file = {
    formula: "y = max(0, x @ W1 + b1) @ W2 + b2, with layers = [[W1, b1], [W2, b2]]",
    x: inNumbers(target.xAxis),
    y: inNumbers(target.yAxis),
    interval: [polyline.x[0], polyline.x.at(-1)],
    layers: [
      [[all("a")], all("b")],
      [all("v").map((v) => [v]), [c]],
    ],
  };
  return `${JSON.stringify(file)}\n`;
}
