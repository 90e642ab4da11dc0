// The two forms of one function, as far as drawing them needs.
// A network is {c, units: [{a, b, v}]}. A polyline is {x, y}: its knots, and the values there.

export const kinkOf = ({ a, b }) => -b / a;
export const unitAt = ({ a, b, v }, x) => v * Math.max(0, a * x + b);
export const networkAt = ({ c, units }, x) => units.reduce((sum, u) => sum + unitAt(u, x), c);
export const slopesOf = ({ x, y }) => x.slice(1).map((end, i) => (y[i + 1] - y[i]) / (end - x[i]));

/** The network from `low` to `high`, with a knot only where its slope really changes. */
export function toPolyline(network, low, high) {
  const bends = new Map();
  for (const unit of network.units) {
    const kink = +kinkOf(unit).toPrecision(15);
    if (kink > low && kink < high) {
      const [sum, size] = bends.get(kink) ?? [0, 0];
      bends.set(kink, [sum + unit.v * Math.abs(unit.a), size + Math.abs(unit.v * unit.a)]);
    }
  }
  const kinks = [...bends].filter(([, [sum, size]]) => Math.abs(sum) > 1e-12 * size);
  const x = [low, ...kinks.map(([kink]) => kink).sort((p, q) => p - q), high];
  return { x, y: x.map((at) => networkAt(network, at)) };
}

export const hingeOf = (unit, low, high) => toPolyline({ c: 0, units: [unit] }, low, high);

/** One unit for the first slope, then one for each change of slope. */
export function toNetwork(polyline) {
  const units = slopesOf(polyline).map((slope, i, slopes) => ({
    a: 1,
    b: -polyline.x[i],
    v: slope - (slopes[i - 1] ?? 0),
  }));
  return { c: polyline.y[0], units };
}

/** Trained weights, which are for x in [-1, 1] and a standardised y, in the target's own units. */
export function fromTraining(weights, target) {
  const width = (weights.length - 1) / 3;
  const [low, high] = target.interval;
  const half = (high - low) / 2;
  const units = weights.slice(0, width).map((a, j) => ({
    a: a / half,
    b: weights[width + j] - (a / half) * (low + half),
    v: weights[2 * width + j] * target.spread,
  }));
  return { c: target.mean + weights.at(-1) * target.spread, units };
}

/** The polyline's values at rising places. */
export function valuesAt(polyline, places) {
  const slopes = slopesOf(polyline);
  let piece = 0;
  return places.map((at) => {
    while (piece < slopes.length - 1 && at > polyline.x[piece + 1]) piece++;
    return polyline.y[piece] + slopes[piece] * (at - polyline.x[piece]);
  });
}
