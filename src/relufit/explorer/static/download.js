// The fit on show, as files: the polyline's knots, and the network's weights.

import { button, element, onClick } from "./controls.js";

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

function knotsCsv({ target, polyline }) {
  const place = (x) => (target.dates ? new Date(x * 1000).toISOString() : x);
  const rows = polyline.x.map((x, i) => `${place(x)},${polyline.y[i]}\n`);
  return `${cell(target.xName)},${cell(target.yName)}\n${rows.join("")}`;
}

function weightsJson({ target, polyline, network: { c, units } }) {
  const all = (name) => units.map((unit) => unit[name]);
  const file = {
    formula: "y = max(0, x @ W1 + b1) @ W2 + b2, with layers = [[W1, b1], [W2, b2]]",
    x: target.xName + (target.dates ? " (seconds since 1970, UTC)" : ""),
    y: target.yName,
    interval: [polyline.x[0], polyline.x.at(-1)],
    layers: [
      [[all("a")], all("b")],
      [all("v").map((v) => [v]), [c]],
    ],
  };
  return `${JSON.stringify(file)}\n`;
}
