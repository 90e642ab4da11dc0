// Step 7, third part: on two inputs a kink is a line, and the pieces are flat regions.

import { plot, readouts, show, slider } from "../controls.js";
import { clamp, counted, short } from "../numbers.js";
import { onDrag, Plot } from "../plot.js";
import { set, state } from "../state.js";

const TILT = 0.65; // radians above the horizon
const HEIGHT = 1.1;

export const question = "surfaces";
export const story = `
  <p>With two inputs, a unit is a sheet of paper with one straight crease. The creases of a layer
  cut the plane into regions, and over each region the network is perfectly flat.</p>
  <p>Here the network copies a round hill, one crease at a time. Every ReLU network, of any depth
  and on any number of inputs, is made of flat facets like these.</p>`;
export const figure = `<div class="columns wide-first">
  <div><p class="legend">The network's output. Drag to turn it.</p>${plot("relief", "high turning")}</div>
  <div><p class="legend">From above, with the newest crease marked.</p>${plot("plan", "high")}</div>
</div>`;
export const controls = `${slider("creases", "Units", { min: 1, max: 14, pinned: true })}
  ${slider("turn", "Turn", { min: -180, max: 180 })}
  ${readouts({ regions: "Flat regions", surfaceError: "Mean squared error" })}`;

const centreOf = (corners) =>
  [0, 1, 2].map((k) => corners.reduce((sum, c) => sum + c[k], 0) / corners.length);
const outline = (points) => ({ x: points.map(([x]) => x), y: points.map(([, y]) => y) });

/** A chart that shows at least this much to each side of its centre, with equal scales. */
function beginSquare(chart, halfWidth, halfHeight, centre, label) {
  const shape = chart.host.clientWidth / chart.host.clientHeight;
  const half = Math.max(halfWidth, halfHeight * shape);
  const y = { range: [centre - half / shape, centre + half / shape] };
  chart.begin({ x: { range: [-half, half] }, y, bare: true, label });
}

function facet(chart, points, region) {
  chart
    .area(outline(points), "facet")
    .style.setProperty("--height", clamp(centreOf(region)[2], 0, 1));
}

export function mount(root) {
  const [relief, plan] = [new Plot(root, "relief"), new Plot(root, "plan")];
  let grip = 0;
  onDrag(relief.host, (event, isFirst) => {
    if (isFirst) grip = state.turn - event.clientX / 2;
    else set({ turn: Math.round(((((grip + event.clientX / 2) % 360) + 540) % 360) - 180) });
  });

  return (surfaces) => {
    const { lines, regions, error } = surfaces[state.creases - 1];
    show(root, { regions: regions.length, surfaceError: short(error) });
    const count = counted(regions.length, "flat region");

    beginSquare(plan, 1.04, 1.04, 0, `A square cut into ${count}`);
    for (const region of regions) facet(plan, region, region);
    const [p, q, r] = lines.at(-1);
    const isOnCrease = ([x, y]) => Math.abs(p * x + q * y + r) < 1e-4;
    plan.line(outline(regions.flat().filter(isOnCrease)), "fit chosen");

    const [cos, sin] = [Math.cos, Math.sin].map((f) => f((state.turn * Math.PI) / 180));
    const project = ([x, y, z]) => [
      x * cos - y * sin,
      (x * sin + y * cos) * Math.sin(TILT) + HEIGHT * z * Math.cos(TILT),
    ];
    // A region can hide only those with more creases between them and the eye, so those go first.
    const creasesFromEye = (region) => {
      const [x, y] = centreOf(region);
      return lines.filter(([a, b, c]) => a * x + b * y + c > 0 !== -a * sin - b * cos > 0).length;
    };
    beginSquare(relief, 1.45, 1.15, 0, `A hill made of ${count}`);
    for (const region of regions.toSorted(
      (one, other) => creasesFromEye(other) - creasesFromEye(one),
    )) {
      facet(relief, region.map(project), region);
      const crease = region.filter(isOnCrease);
      if (crease.length) relief.line(outline(crease.map(project)), "fit chosen");
    }
  };
}
