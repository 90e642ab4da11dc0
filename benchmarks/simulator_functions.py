"""Simulators without noise, as functions of x (inputs, rows) on the unit cube.

`REPORTED` are standard test problems of computer experiments. `PRACTICE` are for tuning.
"""

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt


def spread(x, *ranges):
    low, high = np.array(ranges, float).T[:, :, None]
    return low + (high - low) * x


def borehole(x):
    well, reach, upper_flow, upper_head, lower_flow, lower_head, length, conductivity = spread(
        x, (0.05, 0.15), (100, 50000), (63070, 115600), (990, 1110), (63.1, 116), (700, 820),
        (1120, 1680), (9855, 12045),
    )  # fmt: skip
    resistance = log(reach / well) * (1 + upper_flow / lower_flow)
    resistance += 2 * length * upper_flow / (well**2 * conductivity)
    return 2 * pi * upper_flow * (upper_head - lower_head) / resistance


def otl(x):
    rb1, rb2, rf, rc1, rc2, gain = spread(
        x, (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)
    )
    load = gain * (rc2 + 9)
    return ((12 * rb2 / (rb1 + rb2) + 0.74) * load + rf * (11.35 + 0.74 * load / rc1)) / (load + rf)


def piston(x):
    mass, area, volume, spring, pressure, ambient, filling = spread(
        x, (30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000), (9e4, 11e4), (290, 296), (340, 360)
    )
    force = pressure * area + 19.62 * mass - spring * volume / area
    energy = pressure * volume * ambient / filling
    gas = area / (2 * spring) * (sqrt(force**2 + 4 * spring * energy) - force)
    return 2 * pi * sqrt(mass / (spring + area**2 * energy / gas**2))


def wing(x):
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = spread(
        x, (150, 200), (220, 300), (6, 10), (-10, 10), (16, 45), (0.5, 1), (0.08, 0.18), (2.5, 6),
        (1700, 2500), (0.025, 0.08),
    )  # fmt: skip
    swept = cos(np.radians(sweep))
    shape = (aspect / swept**2) ** 0.6 * taper**0.04 * (100 * thickness / swept) ** -0.3
    loads = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * loads + area * paint


def branin(x):
    a, b = spread(x, (-5, 10), (0, 15))
    return (b - 5.1 * (a / (2 * pi)) ** 2 + 5 * a / pi - 6) ** 2 + (10 - 1.25 / pi) * cos(a) + 10


def hartmann6(x):
    widths = np.array([
        [10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14],
    ])  # fmt: skip
    centres = 1e-4 * np.array([
        [1312, 1696, 5569, 124, 8283, 5886], [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650], [4047, 8828, 8732, 5743, 1091, 381],
    ])  # fmt: skip
    return -exp(-np.sum(widths * (x.T[:, None] - centres) ** 2, axis=2)) @ [1, 1.2, 3, 3.2]


def ishigami(x):
    a, b, c = pi * (2 * x - 1)
    return sin(a) + 7 * sin(b) ** 2 + 0.1 * c**4 * sin(a)


def friedman(x):
    return 10 * sin(pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def gfun(x):
    idleness = np.array([[0], [1], [4.5], [9], [99], [99]])
    return np.prod((abs(4 * x - 2) + idleness) / (1 + idleness), axis=0)


def beam(x):
    width, depth, modulus, across, down = spread(
        x, (1, 4), (1, 4), (2e7, 3.5e7), (300, 700), (700, 1300)
    )
    return 4e6 * np.hypot(down / depth**2, across / width**2) / (modulus * width * depth)


def franke(x):
    a, b = 9 * x
    hills = exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4) + exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
    small = exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
    return 0.75 * hills + 0.5 * small - 0.2 * exp(-((a - 4) ** 2) - (b - 7) ** 2)


def detpep(x):
    curved = 4 * (x[0] - 2 + 8 * x[1] * (1 - x[1])) ** 2 + (3 - 4 * x[1]) ** 2
    sums = np.arange(4, 9) @ log(1 + x[2:].cumsum(axis=0)[1:])
    return curved + 16 * sqrt(x[2] + 1) * (2 * x[2] - 1) ** 2 + sums


def pipe(x):
    flow, bore, length, roughness, viscosity = spread(
        x, (0.002, 0.02), (0.04, 0.12), (10, 100), (1e-5, 5e-4), (5e-7, 2e-6)
    )
    speed = 4 * flow / (pi * bore**2)
    friction = 1.325 / log(roughness / (3.7 * bore) + 5.74 * (viscosity / speed / bore) ** 0.9) ** 2
    return friction * length / bore * speed**2 / 19.62


def resonance(x):
    mass, spring, damper, drive = spread(x, (1, 2), (50, 150), (3, 8), (4, 12))
    return 1 / np.hypot(spring - mass * drive**2, damper * drive)


def exchanger(x):
    hot, cold, area, film, inlet, coolant = spread(
        x, (1, 2), (2.2, 5), (2, 10), (0.2, 0.8), (60, 120), (5, 25)
    )
    decay = exp(-area * film / hot * (1 - hot / cold))
    return inlet - (inlet - coolant) * (1 - decay) / (1 - hot / cold * decay)


def reactor(x):
    heat, time, feed, barrier = spread(x, (320, 380), (1, 10), (0.5, 2), (5000, 7000))
    first, second = (
        0.5 * exp(barrier * (1 / 350 - 1 / heat)),
        0.1 * exp(4000 * (1 / 350 - 1 / heat)),
    )
    return feed * first * time / ((1 + first * time) * (1 + second * time))


def margin(x):
    strength, load, moment, width, depth, offset, modulus, length = spread(
        x, (300, 500), (2e5, 6e5), (1e6, 9e6), (60, 120), (80, 160), (0, 20), (19e4, 21e4),
        (1000, 2500),
    )  # fmt: skip
    buckling = pi**2 * modulus * width * depth**3 / (12 * length**2)
    bending = 6 * (moment + load * offset) / (width * depth**2) / (1 - load / buckling)
    return strength - load / (width * depth) - bending


def arm(x):
    return abs(np.sum((0.5 + x[:3]) * exp(1j * np.cumsum(2 * x[3:], axis=0)), axis=0))


def camel(x):
    a, b = spread(x, (-2, 2), (-1, 1))
    return 4 * a**2 - 2.1 * a**4 + a**6 / 3 + a * b - 4 * b**2 + 4 * b**4


def valley(x):
    z = 3 * x - 1.5
    return np.sum(20 * (z[1:] - z[:-1] ** 2) ** 2 + (1 - z[:-1]) ** 2, axis=0) + 1


def ripple(x):
    return (3 + 5 * x[0] * sin(5 * x[0])) * (4 + exp(-5 * x[1]))


def ridge(x):
    return np.tanh(np.linspace(2, -1, len(x)) @ (x - 0.4)) + 0.3 * x[0] * x[1]


def peak(x):
    return 1 / np.prod(0.2 + (x - np.linspace(0.3, 0.7, len(x))[:, None]) ** 2, axis=0) - 30


def clutch(x):
    return np.minimum(2 * x[0] + x[1] ** 2, 1 + x[2]) + 0.3 * sin(3 * x[3])


def bowl(x):
    return (x[0] + 2 * x[1] - 1.2) ** 2 + 0.2 * cos(7 * x[1]) + 0.25


def plume(x):
    wind, height, down, across, rate, mixing, _, _, _ = spread(
        x, (2, 8), (10, 40), (300, 1500), (0, 60), (1, 3), (0.06, 0.12), *[(0, 1)] * 3
    )
    wide, tall = 2 * mixing * down**0.9, mixing * down**0.95
    return rate / (wind * wide * tall) * exp(-((across / wide) ** 2 + (height / tall) ** 2) / 2)


REPORTED = {
    borehole: 8, otl: 6, piston: 7, wing: 10, branin: 2, hartmann6: 6, ishigami: 3, friedman: 5,
    gfun: 6, beam: 5, franke: 2, detpep: 8,
}  # fmt: skip
PRACTICE = {
    pipe: 5, resonance: 4, exchanger: 6, reactor: 4, margin: 8, arm: 6, camel: 2, valley: 3,
    ripple: 2, ridge: 5, peak: 3, clutch: 4, bowl: 2, plume: 9,
}  # fmt: skip
