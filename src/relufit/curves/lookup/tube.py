"""Polylines with the fewest pieces inside a tube, whose walls are straight between the x given.

Each function returns (knots, values), or None once it has needed more than `most` pieces.
"""

import math
from collections import deque
from itertools import pairwise

import numpy as np

Point = tuple[float, float]
Line = tuple[float, float, float]  # its latest contact with a wall, as x and y, and its slope
Path = tuple[np.ndarray, np.ndarray]


def fewest_pieces(x: np.ndarray, low: np.ndarray, high: np.ndarray, most: int) -> Path | None:
    """Imai and Iri's method, which is exact and takes linear time.

    Each piece is the line that gets furthest before it leaves through a wall. The next must cross
    it between its last contact with the other wall and that exit. The lines still possible lie
    between a steepest and a flattest one, which pivot on the convex hulls of the two walls.
    """
    xs, lows, highs = x.tolist(), low.tolist(), high.tolist()
    floor, ceiling = deque([(xs[0], lows[0])]), deque([(xs[0], highs[0])])
    steep: Line = (xs[0], highs[0], math.inf)
    flat: Line = (xs[0], lows[0], -math.inf)
    lines: list[Line] = []
    windows = []
    for i in range(1, len(xs)):
        at, bottom, top = xs[i], lows[i], highs[i]
        highest = steep[1] + steep[2] * (at - steep[0])
        lowest = flat[1] + flat[2] * (at - flat[0])
        if highest < bottom or lowest > top:
            if len(lines) + 1 >= most:
                return None
            below = highest < bottom
            line, exit_wall, other_wall = (steep, lows, highs) if below else (flat, highs, lows)
            exit_ = _crossing(line, (xs[i - 1], exit_wall[i - 1]), (at, exit_wall[i]))
            lines.append(line)
            windows.append((line[0], exit_[0]))
            hull: deque[Point] = deque()
            for k in range(x.searchsorted(line[0]), i):
                _push(hull, xs[k], other_wall[k], 1 if below else -1)
            floor, ceiling = (deque([exit_]), hull) if below else (hull, deque([exit_]))
            highest, lowest = math.inf, -math.inf
        if top < highest:
            steep = (at, top, _tangent(floor, at, top, 1))
        if bottom > lowest:
            flat = (at, bottom, _tangent(ceiling, at, bottom, -1))
            _push(floor, at, bottom, -1)
        if top < highest:
            _push(ceiling, at, top, 1)
    middle = (_value(steep, xs[-1]) + _value(flat, xs[-1])) / 2
    lines.append((xs[-1], middle, (steep[2] + flat[2]) / 2))

    knots = [xs[0]]
    for (line, following), (start, stop) in zip(pairwise(lines), windows, strict=True):
        gap, bend = _value(line, stop) - _value(following, stop), following[2] - line[2]
        knots.append(min(max(stop + gap / bend, start), stop) if bend else stop)
    values = [_value(line, at) for line, at in zip(lines, knots, strict=True)]
    distinct, first = np.unique([*knots, xs[-1]], return_index=True)
    return distinct, np.array([*values, middle])[first]


def _value(line: Line, at: float) -> float:
    return line[1] + line[2] * (at - line[0])


def _crossing(line: Line, one: Point, other: Point) -> Point:
    """Where the line crosses the chord, strictly before the chord's end."""
    before, after = _value(line, one[0]) - one[1], _value(line, other[0]) - other[1]
    share = before / (before - after) if before * after < 0 else 0.0
    at = min(one[0] + share * (other[0] - one[0]), math.nextafter(other[0], -math.inf))
    return at, _value(line, at)


def _tangent(hull: deque[Point], x: float, y: float, side: int) -> float:
    """The least (side 1) or greatest slope from the hull to (x, y). Passed corners are dropped."""
    slope = (y - hull[0][1]) / (x - hull[0][0])
    while len(hull) > 1 and side * ((next_ := (y - hull[1][1]) / (x - hull[1][0])) - slope) <= 0:
        hull.popleft()
        slope = next_
    return slope


def _push(hull: deque[Point], x: float, y: float, side: int) -> None:
    """Add a point to a convex (side 1) or concave chain."""
    while len(hull) > 1:
        (x0, y0), (x1, y1) = hull[-2], hull[-1]
        if side * ((y - y1) * (x1 - x0) - (y1 - y0) * (x - x1)) > 0:
            break
        hull.pop()
    hull.append((x, y))


def fewest_chords(x: np.ndarray, low: np.ndarray, high: np.ndarray, most: int) -> Path | None:
    """The longest chords of the tube's middle line: the fewest, if that bends one way only."""
    xs, lows, highs, ys = x.tolist(), low.tolist(), high.tolist(), ((low + high) / 2).tolist()
    path, last = [(xs[0], ys[0])], 0
    while last < len(xs) - 1:
        if len(path) > most:
            return None
        (x0, y0), least, greatest = path[-1], -math.inf, math.inf
        for i in range(last + 1, len(xs)):
            run = xs[i] - x0
            reachable = least <= (ys[i] - y0) / run <= greatest
            least, greatest = max(least, (lows[i] - y0) / run), min(greatest, (highs[i] - y0) / run)
            if reachable:
                last, cone = i, (least, greatest)
            elif least > greatest:
                break
        end = xs[last], ys[last]
        if last < len(xs) - 1:  # go on into the next cell, to the edge of the cone
            beyond = xs[last + 1], ys[last + 1]
            edge = min(max((beyond[1] - y0) / (beyond[0] - x0), cone[0]), cone[1])
            end = _crossing((x0, y0, edge), end, beyond)
        path.append(end)
    knots, values = np.array(path).T
    return knots, values
