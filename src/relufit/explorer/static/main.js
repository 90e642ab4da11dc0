// Shows the current step, and draws it again whenever the state changes or an answer arrives.
//
// A step is a module with a `name`, a `title`, the markup of its `story`, `figure` and `controls`,
// and `mount(root)`, which returns {draw, change}. `draw()` may return {values, readings, ladders}
// for the controls, and {busy} while it waits. `change` takes the controls' input, if the state
// itself should not.

import { element, listen, sync } from "./controls.js";
import { keepDrawn, main } from "./frame.js";
import { isLive } from "./source.js";
import { kept, set, state } from "./state.js";
import * as beyond from "./steps/beyond.js";
import * as inputs from "./steps/inputs.js";
import * as polyline from "./steps/polyline.js";
import * as regression from "./steps/regression.js";
import * as sum from "./steps/sum.js";
import * as training from "./steps/training.js";
import * as unit from "./steps/unit.js";
import * as wider from "./steps/wider.js";

const STEPS = [unit, sum, polyline, regression, training, wider, beyond, inputs];
const NAVIGATION = '<nav aria-label="Steps"><ol id="steps"></ol></nav>';
const SAVED = `<p id="saved" class="hint">This is a saved copy, with a fixed set of fits. For the rest,
  and for formulas, drawings and files of your own, install relufit and run <code>relufit explore</code>.</p>`;
const FOOTER = `<footer><button id="back" type="button"></button>
  <button id="next" type="button" class="primary"></button></footer>`;

document.querySelector("h1").insertAdjacentHTML("afterend", NAVIGATION + (isLive ? "" : SAVED));
main.insertAdjacentHTML("afterend", FOOTER);
const [back, next] = ["back", "next"].map((id) => document.getElementById(id));
let shown = {};

const tabs = STEPS.map(({ name }, i) => {
  const parts = [element("b", {}, i + 1), element("span", {}, name)];
  const tab = element("button", { type: "button", ariaLabel: `Step ${i + 1}: ${name}` }, ...parts);
  tab.onclick = () => set({ step: i + 1 });
  document.getElementById("steps").append(element("li", {}, tab));
  return tab;
});
back.onclick = () => set({ step: state.step - 1 });
next.onclick = () => set({ step: state.step + 1 });

function open(number) {
  const step = STEPS[number - 1];
  const root = element("article");
  root.innerHTML = `
    <div class="story">
      <p class="count">Step ${number} of ${STEPS.length}</p>
      <h2 tabindex="-1">${step.title}</h2>${step.story}
    </div>
    <div class="figure">${step.figure}</div>
    <div class="controls">${step.controls}</div>`;
  main.replaceChildren(root);
  if (shown.root) {
    root.querySelector("h2").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shown = { number, root, ...step.mount(root) };
  listen(root, shown.change ?? set);

  document.title = `${step.title} · A ReLU network is a polyline`;
  tabs.forEach((tab, i) => (tab.ariaCurrent = i + 1 === number ? "step" : null));
  const [before, after] = [STEPS[number - 2], STEPS[number]];
  Object.assign(back, { disabled: !before, textContent: `← ${before?.name}` });
  Object.assign(next, { disabled: !after, textContent: `${after?.name} →` });
}

function draw() {
  if (shown.number !== state.step) open(state.step);
  const { values, readings, ladders, busy = false } = shown.draw() ?? {};
  sync(shown.root, { ...state, ...values }, readings, ladders);
  return busy;
}

keepDrawn(kept, draw);
