"""A polyline in integers.

The input is clamped and counted from its low end, as u in 16 bits. The output is a base plus 0 to
65,535, worked out with 16 more bits of fraction in unsigned arithmetic, which wraps by definition.

Uneven knots: a binary search finds piece k, and y = value[k] + slope[k] (u - start[k]). The slope
joins the rounded values at the piece's first and last integer, so a monotone table stays so.
Even knots: u times a constant, or only shifted, holds k and the share of the way to the next value.
"""

from dataclasses import dataclass, replace
from string import Template

import numpy as np

from relufit.deploy.exporting.c.fixed_point import FixedPoint
from relufit.deploy.exporting.c.header import literal
from relufit.network.polyline import Polyline

CODE = """\
RELUFIT_ROUTINE ${p}_output ${p}_lookup(${p}_input x)
{
    const uint16_t u = (uint16_t)(($unsigned)(($unsigned)($clamped) - ($unsigned)$low)$coarser);
$find\
    return (${p}_output)((int32_t)level + $base);
}

static inline void ${p}_predict(const ${p}_input *x, ${p}_output *y)
{
    y[0] = ${p}_lookup(x[0]);
}
"""
SEARCH = """\
    /* Each piece holds its start, its value there, and its slope in one number or two. */
    const uint16_t *piece = ${p}_pieces + (u < $middle ? 0 : $rest);
    uint16_t along, level;
    $index step;
    for (step = $first; step > 2; step = ($index)(step >> 1))
        if (RELUFIT_INT(piece[step]) <= u) piece += step;
    along = (uint16_t)((unsigned)(u - RELUFIT_INT(piece[0])) << $lift);
    level = (uint16_t)(((uint32_t)RELUFIT_INT(piece[2]) * along + 0x8000u) >> 16);
    level = (uint16_t)(RELUFIT_INT(piece[1]) $sign (level$whole));
"""
INDEX = """\
    const $wide place = $place;
    const uint16_t k = (uint16_t)(place >> $bits), share = (uint16_t)($share);
    const uint16_t left = $left, right = share ? $right : left;
    const uint32_t rise = (uint32_t)(uint16_t)(right - left) * share + 0x8000u;
    const uint16_t level = (uint16_t)(left + (rise >> 16) - (right < left ? share : 0u));
"""


@dataclass(frozen=True, eq=False)
class IntegerTable:
    """u is the input's distance from its low end >> `coarser`. Values count from `base`."""

    inputs: FixedPoint
    outputs: FixedPoint
    coarser: int
    base: int
    form: "Uneven | Even"
    stack_bytes = 24

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(rows, 1) integers from (rows, 1) integers, bit for bit as in C."""
        return self.base + self.form(self.inputs.along(x) >> self.coarser) % 2**16

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return self.form.arrays

    @property
    def code(self) -> str:
        low, high = (literal(int(ends[0])) for ends in (self.inputs.low, self.inputs.high))
        limits = np.iinfo(self.inputs.kind)
        below = f"x < {low} ? {low} : " * bool(self.inputs.low > limits.min)
        above = f"x > {high} ? {high} : " * bool(self.inputs.high < limits.max)
        return Template(CODE).safe_substitute(
            unsigned=f"uint{limits.bits}_t",
            clamped=below + above + "x",
            low=low,
            coarser=f" >> {self.coarser}" * bool(self.coarser),
            find=self.form.code,
            base=literal(self.base),
        )

    @property
    def code_bytes(self) -> int:
        wide = 48 * (self.inputs.kind is np.int32) + 16 * (self.outputs.kind is np.int32)
        return wide + self.form.code_bytes


@dataclass(frozen=True, eq=False)
class Uneven:
    """Per piece: its first u, its value there, and its slope times sign * 2^(16 - lift)."""

    starts: np.ndarray
    values: np.ndarray
    slopes: np.ndarray
    lift: int
    sign: int

    def __call__(self, u: np.ndarray) -> np.ndarray:
        k = np.searchsorted(self.starts, u, side="right") - 1
        along = (u - self.starts[k]) << self.lift
        return self.values[k] + self.sign * ((self.slopes[k] * along + 2**15) >> 16)

    @property
    def is_short(self) -> bool:
        """Whether the slopes have no whole part to store."""
        return not (self.slopes >> 16).any()

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        whole, fraction = np.divmod(self.slopes, 2**16)
        columns = [self.starts, self.values, fraction, *[whole] * (not self.is_short)]
        return {"pieces": np.column_stack(columns).astype(np.uint16)}

    @property
    def code(self) -> str:
        """The first comparison leaves a power of two of the pieces, so no step can overshoot."""
        count, each = 2 ** len(self.starts).bit_length() // 2, self.arrays["pieces"].shape[1]
        rest = len(self.starts) - count
        return Template(SEARCH).safe_substitute(
            index="uint8_t" if count < 2**7 else "unsigned",
            first=each * count // 2,
            rest=each * rest,
            middle=f"{self.starts[rest] if rest else 1}u",
            lift=self.lift,
            sign="+" if self.sign > 0 else "-",
            whole="" if self.is_short else " + (unsigned)RELUFIT_INT(piece[3]) * along",
        )

    @property
    def code_bytes(self) -> int:
        return 228 if self.is_short else 264


@dataclass(frozen=True, eq=False)
class Even:
    """The values count in `unit`s, and u lies u * stride / 2^bits pieces in."""

    values: np.ndarray
    unit: int
    stride: int
    bits: int

    def __call__(self, u: np.ndarray) -> np.ndarray:
        values = self.values.astype(np.int64) * self.unit
        k, share = np.divmod(u * self.stride << 16 >> self.bits, 2**16)
        return values[k] + (((values.take(k + 1, mode="clip") - values[k]) * share + 2**15) >> 16)

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        return {"values": self.values}

    @property
    def code(self) -> str:
        value = "RELUFIT_INT(${p}_values[%s])"
        value = value if self.unit == 1 else f"(uint16_t)({value} * {self.unit}u)"
        share = f"place << {16 - self.bits}" if self.bits < 16 else f"place >> {self.bits - 16}"
        return Template(INDEX).safe_substitute(
            wide="unsigned" if self.bits < 16 else "uint32_t",
            place="u" if self.bits < 16 else f"u * (uint32_t){self.stride}ul",
            bits=self.bits,
            share=share if self.bits else "0",
            left=value % "k",
            right=value % "k + 1",
        )

    @property
    def code_bytes(self) -> int:
        return (222 if self.bits < 16 else 312) + 20 * (self.unit > 1)


def quantise(
    line: Polyline, even: bool, inputs: FixedPoint, outputs: FixedPoint, kind: type
) -> IntegerTable:
    low, scale = int(inputs.low[0]), inputs.scales[0]
    coarser = max((int(inputs.high[0]) - low).bit_length() - 16, 0)
    end, middle = (int(inputs.high[0]) - low) >> coarser, (2**coarser - 1) / 2

    line = replace(line, outside="extend") if even else line  # its last knot may move outwards

    def levels(u: np.ndarray) -> np.ndarray:
        y = line((low + middle + u * 2.0**coarser) / scale) * outputs.scales[0]
        return y.clip(outputs.low[0], outputs.high[0])

    knots = (line.x * scale - low - middle) / 2**coarser
    base = int(outputs.low[0])
    if even and 1 < line.pieces <= end and np.allclose(knots[[0, -1]], [0, end], 0, 1.5):
        stride, bits = _stride(end, line.pieces)
        exact, unit = levels(np.arange(-(-end * stride // 2**bits) + 1) * 2**bits / stride), 1
        if kind is np.int8:
            base, unit = int(exact.min()), int(np.ptp(exact) + 1) // 255 + 1
        values = np.rint((exact - base) / unit).clip(0, (outputs.high[0] - base) // unit)
        form = Even(values.astype(f"u{np.dtype(kind)}"), unit, stride, bits)
        return IntegerTable(inputs, outputs, coarser, base, form)
    starts = np.unique(np.append(np.ceil(knots[1:-1]).clip(0, end), 0))
    lasts = np.append(starts[1:] - 1, end)
    first, last = np.rint(levels(starts)) - base, np.rint(levels(lasts)) - base
    lengths, sign = np.maximum(lasts - starts, 1), -1 if (last <= first).all() else 1
    for lift in (16 - int(lengths.max()).bit_length(), 0):
        slopes = np.trunc(sign * (last - first) * 2 ** (16 - lift) / lengths)
        uneven = Uneven(
            starts.astype(np.int64), first.astype(np.int64), slopes.astype(np.int64), lift, sign
        )
        if uneven.is_short:
            break
    return IntegerTable(inputs, outputs, coarser, base, uneven)


def _stride(end: int, pieces: int) -> tuple[int, int]:
    """(stride, bits) such that end * stride / 2^bits is `pieces`, or a little less."""
    step, rest = divmod(end, pieces)
    if not rest and step.bit_count() == 1:
        return 1, step.bit_length() - 1
    bits = 24 if pieces < 2**8 else 32 - pieces.bit_length()  # whole bytes shift for nothing
    return (pieces << bits) // end, bits
