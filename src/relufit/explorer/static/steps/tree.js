// The tree of a composed function, with its inputs at the bottom.

import { counted } from "../numbers.js";

export const subscript = (number) => String(number).replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]);

const nameOf = ({ kind, number }) =>
  ({ sum: "+", piece: "g#", input: "x#", direction: "a#·x" })[kind].replace("#", subscript(number));

/** The nodes from the root down, each with its place: leaves evenly spaced, parents over them. */
function layOut(tree) {
  const nodes = [];
  let leaves = 0;
  function visit(node, depth) {
    const placed = { ...node, depth };
    nodes.push(placed);
    const children = (placed.children = node.children.map((child) => visit(child, depth + 1)));
    placed.x = children.length ? (children[0].x + children.at(-1).x) / 2 : leaves++;
    return placed;
  }
  visit(tree, 0);
  return { nodes, leaves, depth: Math.max(...nodes.map(({ depth }) => depth)) };
}

export function drawTree(chart, { tree, d }, idle, label) {
  const { nodes, leaves, depth } = layOut(tree);
  chart.begin({
    x: { range: [-0.6, leaves - 0.4] },
    y: { range: [depth + 0.9, -0.5] },
    bare: true,
    label: `The model's tree. ${label}`,
  });
  for (const node of nodes) {
    for (const child of node.children) {
      chart.line({ x: [node.x, child.x], y: [node.depth, child.depth] }, "unit");
    }
    const style = node.kind === "piece" ? "network" : "ink";
    chart.marks(
      { x: [node.x], y: [node.depth] },
      `node ${style}`,
      node.kind === "direction" ? 1.5 : 1.15,
    );
    chart.note(node.x, node.depth, nameOf(node), `strong ${style}`);
  }
  const inputs = counted(d - idle, "input") + (idle ? `, and ${idle} more that do nothing` : "");
  chart.note((leaves - 1) / 2, depth + 0.7, inputs);
}
