// Step 3: from a polyline back to the weights.

import { action, button, element, onClick, plot, show } from "../controls.js";
import { slopesOf, toNetwork } from "../network.js";
import { clamp, counted, fixed, least, signed, tenths } from "../numbers.js";
import { onArrows, onDrag, Plot } from "../plot.js";
import { MAX_KNOTS, set, state } from "../state.js";

const X = { range: [-0.3, 8.3] };
const HEIGHTS = [0, 5];
const GAP = 0.2; // between knots, at least

export const name = "Any polyline";
export const title = "Any polyline is a network";
export const story = `
  <p>It works backwards too, and no training is needed. Walk along a polyline from the left. The
  constant is the height where you start, and the first unit's weight is the first slope.</p>
  <p>At each kink one more unit switches on, and its weight is the <em>change</em> of slope there.
  Drag a knot: at most three weights move.</p>`;
export const figure = `
  <p class="legend">Drag a knot, or tab to it and use the arrow keys.</p>
  ${plot("polyline", "main")}${plot("weights", "medium")}`;
export const controls = `
  <div class="row">${button("add", "Add a knot")}${button("remove", "Remove the marked knot")}</div>
  <p class="equation lines" data-show="formula"></p>`;

const decimals = (value) => fixed(value, 2);
const chosenNow = () => Math.min(state.knot, state.knots.length - 1);

function move(index, x, y) {
  const { knots } = state;
  const [before, after] = [knots[index - 1], knots[index + 1]];
  const room = before && after && after[0] - before[0] >= 2 * GAP - 1e-9;
  const place = room ? tenths(clamp(x, before[0] + GAP, after[0] - GAP)) : knots[index][0];
  set({ knots: knots.with(index, [place, tenths(clamp(y, ...HEIGHTS))]), knot: index });
}

function addKnot() {
  const { knots } = state;
  const i = least([...knots.keys()].slice(1), (j) => knots[j - 1][0] - knots[j][0]);
  const [x, y] = [0, 1].map((axis) => (knots[i - 1][axis] + knots[i][axis]) / 2);
  set({ knots: knots.toSpliced(i, 0, [tenths(x), tenths(y + (y > 2.5 ? -1 : 1))]), knot: i });
}

function removeKnot() {
  const knots = state.knots.toSpliced(chosenNow(), 1);
  set({ knots, knot: Math.min(chosenNow(), knots.length - 2) });
}

export function mount(root) {
  const [chart, bars] = [new Plot(root, "polyline"), new Plot(root, "weights")];
  onClick(root, { add: addKnot, remove: removeKnot });
  const handles = Array.from({ length: MAX_KNOTS }, (_, i) => {
    const handle = element("div", { className: "handle", tabIndex: 0, role: "slider" });
    Object.assign(handle, {
      ariaLabel: `Knot ${i + 1}`,
      ariaValueMin: HEIGHTS[0],
      ariaValueMax: HEIGHTS[1],
    });
    // Focus alone does not choose a knot, since Tab passes the others on its way to the buttons.
    onDrag(handle, (event, isFirst) =>
      isFirst ? set({ knot: i }) : move(i, ...chart.locate(event)),
    );
    handle.onkeydown = ({ key }) => void (key === "Enter" && set({ knot: i }));
    onArrows(handle, (way) => move(i, ...state.knots[i].map((at, axis) => at + way[axis] / 10)));
    return chart.host.appendChild(handle);
  });

  function draw() {
    const polyline = { x: state.knots.map(([x]) => x), y: state.knots.map(([, y]) => y) };
    const { x, y } = polyline;
    const { c, units } = toNetwork(polyline);
    const terms = units.map(({ b, v }) => `  ${signed(v, decimals)} max(0, x − ${fixed(-b)})`);
    show(root, { formula: [`y = ${decimals(c)}`, ...terms].join("\n") });
    action(root, "add").disabled = x.length === MAX_KNOTS;
    action(root, "remove").disabled = [0, x.length - 1].includes(chosenNow()); // the ends stay

    const label = `A polyline of ${counted(units.length, "piece")}`;
    chart.begin({ x: X, y: { range: [-0.4, 5.4], title: "The polyline, and its slopes" }, label });
    chart.rules(x.slice(0, -1));
    chart.line(polyline, "fit bold network");
    slopesOf(polyline).forEach((slope, i) => {
      const run = chart.X(x[i + 1]) - chart.X(x[i]);
      const text = `${run > 7 * chart.em ? "slope " : ""}${decimals(slope)}`;
      if (run < 2.5 * chart.em) return;
      // Above the piece's middle, by enough that the text clears the line on both sides.
      const climb = Math.abs(chart.Y(y[i + 1]) - chart.Y(y[i])) / run;
      const lift = Math.min(1 + 0.27 * text.length * climb, 4.5);
      chart.note((x[i] + x[i + 1]) / 2, (y[i] + y[i + 1]) / 2, text, "strong network", -lift);
    });
    handles.forEach((handle, i) => {
      handle.hidden = i >= x.length;
      if (handle.hidden) return;
      Object.assign(handle.style, { left: `${chart.X(x[i])}px`, top: `${chart.Y(y[i])}px` });
      const isChosen = handle.classList.toggle("chosen", i === chosenNow());
      const ariaValueText = `x ${x[i]}, y ${y[i]}${isChosen ? ", chosen" : ""}`;
      Object.assign(handle, { ariaValueNow: y[i], ariaValueText });
    });

    const weights = { x: x.slice(0, -1), y: units.map(({ v }) => v) };
    const reach = 1.6 * Math.max(2.5, ...weights.y.map(Math.abs));
    const title = "Weights: first slope, then each change";
    bars.begin({ x: { ...X, title: "x" }, y: { range: [-reach, reach], title }, label: title });
    bars.rules(weights.x);
    bars.stems(weights, "bar chosen");
    weights.y.forEach((v, i) =>
      bars.note(x[i], v, signed(v, decimals), "strong chosen", v < 0 ? 1 : -1),
    );
  }
  return { draw };
}
