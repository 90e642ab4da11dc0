// Step 7: three ways out of one ReLU layer on one input. Each part is shaped like a step.

import { choice } from "../controls.js";
import { ask } from "../source.js";
import { state } from "../state.js";
import * as activations from "./activations.js";
import * as depth from "./depth.js";
import * as surface from "./surface.js";

const PARTS = { activations, depth, surface };
const each = (section) =>
  Object.entries(PARTS)
    .map(([key, part]) => `<div data-part="${key}">${part[section]}</div>`)
    .join("");

export const name = "Beyond";
export const title = "Beyond one layer of hinges";
export const story =
  choice("part", "Topic", { activations: "Activations", depth: "Depth", surface: "Two inputs" }) +
  each("story");
export const figure = `<p class="alert" role="alert"></p>${each("figure")}`;
export const controls = each("controls");

export function mount(root) {
  const drawers = Object.fromEntries(
    Object.entries(PARTS).map(([key, part]) => [key, part.mount(root)]),
  );

  function draw() {
    for (const node of root.querySelectorAll("[data-part]"))
      node.hidden = node.dataset.part !== state.part;
    const { items, done, refusal } = ask(PARTS[state.part].question);
    root.querySelector(".alert").textContent = refusal;
    if (done && !refusal) drawers[state.part](items);
    return { busy: !done, readings: { turn: `${state.turn}°` } };
  }
  return { draw };
}
