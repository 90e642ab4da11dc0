// A chart that is drawn afresh on every change, in real pixels, so its text never stretches.

import { clamp, extent, tenths } from "./numbers.js";
import { plainTicks } from "./ticks.js";

const LETTER = 0.53; // em; the usual width of a title's letter
const FAR = 1e5; // pixels; a diverging run goes further than SVG can draw

export function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const name in attributes) node.setAttribute(name, attributes[name]);
  if (text) node.textContent = text;
  return parent.appendChild(node);
}

function scale({ range, log }, from, to) {
  const [warp, unwarp] = log ? [Math.log, Math.exp] : [Number, Number];
  const [low, high] = range.map(warp);
  const pixel = (value) =>
    tenths(clamp(from + ((warp(value) - low) / (high - low)) * (to - from), -FAR, FAR));
  pixel.invert = (at) => unwarp(low + ((at - from) / (to - from)) * (high - low));
  return pixel;
}

/** The chart in the element with this data-plot name. Styles come from class names alone. */
export class Plot {
  constructor(root, name) {
    this.host = root.querySelector(`[data-plot="${name}"]`);
    this.svg = add(this.host, "svg", { role: "img" });
  }

  /**
   * Clear the chart and draw its axes. An axis is {range, log, ticks, title}, with `ticks: null`
   * for none. The `label` is what a screen reader says. A `bare` chart has no margins.
   */
  begin({ x, y, label, bare = false }) {
    const { clientWidth: width, clientHeight: height } = this.host;
    const em = (this.em = parseFloat(getComputedStyle(this.host).fontSize));
    const ticks = ({ range, ticks: find = plainTicks }, room) => {
      if (!find || bare) return [];
      const about = (count) => find(...extent(range), count);
      const found = about(clamp(room, 3, 10));
      return found.length > 1 ? found : about(clamp(room, 3, 10) + 2); // one label gives no scale
    };
    this.top = bare ? 0 : em * (y.title ? 1.9 : 0.7);
    this.bottom = height - (bare ? 0 : em * (x.title ? 3.1 : x.ticks === null ? 0.5 : 1.8));
    this.left = bare ? 0 : em * (y.margin ?? 3.4);
    this.right = width - (bare ? 0 : em);
    this.X = scale(x, this.left, this.right);
    this.Y = scale(y, this.bottom, this.top);
    const { left, right, top, bottom } = this;

    this.svg.replaceChildren();
    this.svg.setAttribute("aria-label", label);
    const axes = add(this.svg, "g", { class: "axes" });
    for (const [value, text] of ticks(x, (right - left) / (5.5 * em))) {
      add(axes, "path", { d: `M${this.X(value)} ${top}V${bottom}` });
      add(axes, "text", { x: this.X(value), y: bottom + 1.3 * em, class: "middle" }, text);
    }
    for (const [value, text] of ticks(y, (bottom - top) / (2.6 * em))) {
      add(axes, "path", { d: `M${left} ${this.Y(value)}H${right}`, class: value ? "" : "zero" });
      add(axes, "text", { x: left - em / 2, y: this.Y(value) + em / 3, class: "end" }, text);
    }
    // A long title first takes the margin, and then is cut.
    const letters = Math.max(Math.floor(right / (LETTER * em)), 2);
    const cut = (title) => (title.length > letters ? `${title.slice(0, letters - 1)}…` : title);
    if (x.title)
      add(axes, "text", { x: right, y: height - em / 2, class: "title end" }, cut(x.title));
    if (y.title) {
      const start = clamp(right - LETTER * em * y.title.length, 0, left);
      add(axes, "text", { x: start, y: 1.2 * em, class: "title" }, cut(y.title));
    }
    const box = {
      x: left,
      y: top,
      width: Math.max(right - left, 1),
      height: Math.max(bottom - top, 1),
    };
    this.clipped = add(this.svg, "svg", { ...box, viewBox: Object.values(box).join(" ") });
    this.clipped.ariaHidden = true;
    return this;
  }

  points({ x, y }) {
    return x.map((at, i) => `${this.X(at)} ${this.Y(y[i])}`);
  }

  line(curve, style) {
    return add(this.clipped, "path", {
      d: `M${this.points(curve).join("L")}`,
      class: `line ${style}`,
    });
  }

  area(outline, style) {
    return add(this.clipped, "path", { d: `M${this.points(outline).join("L")}Z`, class: style });
  }

  /** Shade the full height between two places. */
  band(from, to, style) {
    const [low, high] = [this.Y.invert(this.bottom), this.Y.invert(this.top)];
    this.area({ x: [from, to, to, from], y: [low, low, high, high] }, style);
  }

  /** A vertical line of full height at each place. */
  rules(places, style = "rule") {
    const d = places.map((at) => `M${this.X(at)} ${this.top}V${this.bottom}`).join("");
    add(this.clipped, "path", { d, class: `line ${style}` });
  }

  /** A vertical line from zero to each point. */
  stems(curve, style) {
    const d = this.points(curve)
      .map((point) => `M${point}V${this.Y(0)}`)
      .join("");
    add(this.clipped, "path", { d, class: `line ${style}` });
  }

  /** A line from the first point to the second, from the third to the fourth, and so on. */
  strokes(pairs, style) {
    const d = this.points(pairs).map((point, i) => (i % 2 ? "L" : "M") + point);
    add(this.clipped, "path", { d: d.join(""), class: `line ${style}` });
  }

  /** A shape at each point that lies in the chart. The radius is in em. */
  marks({ x, y }, style, radius = 0.33, shape = "circle") {
    const r = tenths(radius * this.em);
    const outline = {
      circle: `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
      square: `m${-r} ${-r}h${2 * r}v${2 * r}h${-2 * r}z`,
      diamond: `m${-r} 0l${r} ${-r}l${r} ${r}l${-r} ${r}z`,
      cross: `m${-r} ${-r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`,
    }[shape];
    const d = x
      .map((at, i) => [this.X(at), this.Y(y[i])])
      .filter(
        ([px, py]) =>
          px > this.left - 1 && px < this.right + 1 && py > this.top - 1 && py < this.bottom + 1,
      )
      .map(([px, py]) => `M${px} ${py}${outline}`);
    add(this.svg, "path", { d: d.join(""), class: `mark ${style}` });
  }

  /** Text centred `dy` em below a point, and kept inside the chart. */
  note(x, y, text, style = "", dy = 0) {
    const half = 0.27 * this.em * text.length;
    const at = {
      x: clamp(this.X(x), this.left + half, this.right - half),
      y: clamp(
        this.Y(y) + (dy + 0.35) * this.em,
        this.top + 0.6 * this.em,
        this.bottom + 0.2 * this.em,
      ),
    };
    add(this.svg, "text", { ...at, class: `note middle ${style}` }, text);
  }

  /** Where a pointer event is, in the chart's own units. */
  locate(event) {
    const box = this.host.getBoundingClientRect();
    return [this.X.invert(event.clientX - box.left), this.Y.invert(event.clientY - box.top)];
  }
}

/** Call `move` from the press of a pointer on `element` until its release. */
export function onDrag(element, move, end = () => {}) {
  element.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    element.setPointerCapture(event.pointerId);
    move(event, true);
  });
  element.addEventListener("pointermove", (event) => {
    if (element.hasPointerCapture(event.pointerId)) move(event, false);
  });
  element.addEventListener("lostpointercapture", end);
}

/** Call `move` with [right, up] for an arrow key. */
export function onArrows(element, move) {
  const ways = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
  element.addEventListener("keydown", (event) => {
    if (!ways[event.key] || event.altKey) return;
    event.preventDefault();
    move(ways[event.key]);
  });
}
