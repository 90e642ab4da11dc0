"""A dense network in integers.

Every value h between layers lies in 0 to 32,767: inputs are clamped and shifted into that range,
and a unit gives min(max(b + sum w h, 0) >> shift, 32,767). Since relu(s z) = s relu(z), each unit
may have any scale s. It takes the largest for which its weights fit their type and

    |b + any partial sum| <= |b| + max(sum of positive w top, -sum of negative w top) < 2^31,

where `top` bounds h. That is checked on the integers, so no input can overflow a sum. The same
sums give the unit's own top, and so its shift.

Each layer is refitted to the float network on what the integer layers before it really give.
Its weights are then rounded one input at a time, and the weights not yet rounded make up for each
rounding error (optimal brain quantisation).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from string import Template

import numpy as np

from relufit.deploy.exporting.c.fixed_point import INT16, INT32, LEVELS, FixedPoint

# Bounds by interval arithmetic loosen with each layer, and would leave a deep one no digits. Past
# the first, a unit saturates at this multiple of its largest value on the probes, if that is less.
HEADROOM = 8
RIDGE = 1e-4  # of an input's variance: the pull of a refitted weight towards the float one
CODE = """\
static inline int32_t ${p}_add_product(int32_t sum, int16_t w, int16_t h)
{
#ifdef __AVR_HAVE_MUL__ /* The compiler's own product takes twice as long. h is not negative. */
    __asm__("muls %B1,%B2\\n add %C0,r0\\n adc %D0,r1\\n"
        "mul %A1,%A2\\n add %A0,r0\\n adc %B0,r1\\n adc %C0,%3\\n adc %D0,%3\\n"
        "mul %A1,%B2\\n add %B0,r0\\n adc %C0,r1\\n adc %D0,%3\\n"
        "mulsu %B1,%A2\\n sbc %D0,%3\\n add %B0,r0\\n adc %C0,r1\\n adc %D0,%3\\n clr r1"
        : "+&r"(sum) : "a"(w), "a"(h), "r"((uint8_t)0));
    return sum;
#else
    return sum + (int32_t)w * h;
#endif
}

RELUFIT_ROUTINE void ${p}_read(const ${p}_input *x, int16_t *out)
{
    unsigned i;
    for (i = 0; i < ${P}_INPUTS; i++) {
        const ${p}_input low = RELUFIT_INT(${p}_lows[i]), high = RELUFIT_INT(${p}_highs[i]);
        const ${p}_input held = x[i] < low ? low : x[i] > high ? high : x[i];
        const $unsigned along = ($unsigned)(($unsigned)held - ($unsigned)low);
        out[i] = (int16_t)(($unsigned)(along << RELUFIT_INT(${p}_lifts[i])) >> $drop);
    }
}

RELUFIT_ROUTINE uint16_t ${p}_unit(unsigned unit, const $weight *weight, const int16_t *in,
    const int16_t *end)
{
    int32_t sum = RELUFIT_INT(${p}_biases[unit]);
    for (; in != end; weight++) {
        const int16_t h = *in++;
        if (h) sum = ${p}_add_product(sum, RELUFIT_INT(*weight), h);
    }
    if (sum < 0) return 0;
    sum >>= RELUFIT_INT(${p}_shifts[unit]);
    return (uint16_t)(sum > 65535 ? 65535 : sum);
}

RELUFIT_ROUTINE void ${p}_layers(int16_t *in, int16_t *out, ${p}_output *y)
{
    const $weight *weight = ${p}_weights;
    unsigned layer, unit = 0, n_in = ${P}_INPUTS, n_out, u;
    int16_t *spare;
    for (layer = 0; layer != $hidden; layer++, n_in = n_out, spare = in, in = out, out = spare) {
        n_out = RELUFIT_INT(${p}_widths[layer]);
        for (u = 0; u < n_out; u++, weight += n_in) {
            const uint16_t level = ${p}_unit(unit++, weight, in, in + n_in);
            out[u] = (int16_t)(level > 32767 ? 32767 : level);
        }
    }
    for (u = 0; u < ${P}_OUTPUTS; u++, weight += n_in) {
        const int32_t level = ${p}_unit(unit++, weight, in, in + n_in);
        y[u] = (${p}_output)(level + RELUFIT_INT(${p}_bases[u]));
    }
}

RELUFIT_ROUTINE void ${p}_predict(const ${p}_input *x, ${p}_output *y)
{
    int16_t even[$even], odd[$odd]; /* the layers write to each in turn */
    ${p}_read(x, even);
    ${p}_layers(even, odd, y);
}
"""


@dataclass(frozen=True, eq=False)
class IntegerLayer:
    """`weights` is (inputs, units). Results are held to 0 to `most`."""

    weights: np.ndarray
    biases: np.ndarray
    shifts: np.ndarray
    most: int

    def __call__(self, h: np.ndarray) -> np.ndarray:
        """In float64, which is exact for these sums and far quicker than NumPy's integers."""
        return np.floor(((h @ self.weights + self.biases) / 2.0**self.shifts).clip(0, self.most))


@dataclass(frozen=True, eq=False)
class IntegerNetwork:
    inputs: FixedPoint
    layers: Sequence[IntegerLayer]
    outputs: FixedPoint
    kind: type

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """(rows, outputs) integers from (rows, inputs) integers, bit for bit as in C."""
        h = _spread(self.inputs, x)
        for layer in self.layers:
            h = layer(h)
        return h.astype(np.int64) + self.outputs.low

    @property
    def arrays(self) -> dict[str, np.ndarray]:
        inputs, layers = self.inputs, self.layers
        bits = np.iinfo(inputs.kind).bits
        return {
            "lows": inputs.low.astype(inputs.kind),
            "highs": inputs.high.astype(inputs.kind),
            "lifts": (bits - _bits(inputs.high - inputs.low)).astype(np.uint8),
            "widths": np.array([len(layer.biases) for layer in layers], np.uint16),
            "weights": np.concatenate([layer.weights.T for layer in layers], None).astype(
                self.kind
            ),
            "biases": np.concatenate([layer.biases for layer in layers]).astype(np.int32),
            "shifts": np.concatenate([layer.shifts for layer in layers]).astype(np.uint8),
            "bases": self.outputs.low.astype(self.outputs.kind),
        }

    @property
    def code(self) -> str:
        bits = np.iinfo(self.inputs.kind).bits
        return Template(CODE).safe_substitute(
            even=self._buffers[0],
            odd=self._buffers[1],
            hidden=len(self.layers) - 1,
            weight=f"{np.dtype(self.kind)}_t",
            unsigned=f"uint{bits}_t",
            drop=bits - 15,
        )

    @property
    def code_bytes(self) -> int:
        """The compiler drops a loop that runs once or never."""
        loops = (560, 690, 810)[min(len(self.layers), 3) - 1] - 50 * (len(self.outputs.low) == 1)
        return loops + 76 * (self.inputs.kind is np.int32) + 24 * (self.outputs.kind is np.int32)

    @property
    def stack_bytes(self) -> int:
        return 2 * sum(self._buffers) + 52

    @property
    def _buffers(self) -> list[int]:
        widths = [len(layer.weights) for layer in self.layers]
        return [max([1, *widths[first::2]]) for first in (0, 1)]


def quantise(
    layers: Sequence[tuple[np.ndarray, np.ndarray]],
    inputs: FixedPoint,
    outputs: FixedPoint,
    kind: type,
    points: np.ndarray,
    refit: bool,
) -> IntegerNetwork:
    """`points` are integer inputs across the box. Without `refit`, every weight keeps its sign."""
    spans = inputs.high - inputs.low
    h, tops = _spread(inputs, points), _spread(inputs, inputs.high[None])[0]
    scales, zero = inputs.scales * 2.0 ** (15 - _bits(spans)), inputs.low / inputs.scales
    exact, done = points / inputs.scales, []
    for k, (W, b) in enumerate(layers):
        last = k == len(layers) - 1
        z, floor = exact @ W + b, outputs.low / outputs.scales if last else 0.0
        # The bias is the last row, and the weights now act on the integers h.
        matrix = np.vstack([W / scales[:, None] * (tops > 0)[:, None], zero @ W + b - floor])
        matrix, spreading = _refitted(matrix, h, z - floor) if refit else (matrix, None)
        most, highest = _reach(matrix, tops)
        # Rounding may add half a unit to each weight, and a refit a little more.
        room = np.maximum(most / INT32, abs(matrix[:-1]).max(0, initial=0) / np.iinfo(kind).max)
        scales = 0.99 / np.where(room > 0, room, 2.0**-30 / outputs.scales if last else 1)
        if k and not last:
            highest = np.where(z.max(0) > 0, np.minimum(highest, HEADROOM * z.max(0)), highest)
        while True:
            if last:
                shifts = np.floor(np.log2(scales / outputs.scales)).clip(max=30)
                scales = outputs.scales * 2**shifts
            else:
                shifts = np.ceil(np.log2(np.maximum(1.01 * scales * highest / INT16, 1)))
            whole = _rounded(matrix * scales, spreading, np.iinfo(kind).max)
            whole[-1] += 2**shifts // 2  # so that the shift rounds to the nearest
            most, top = _reach(whole, tops)
            if (most <= INT32).all():
                break
            scales = np.where(most <= INT32, scales, 0.9 * scales)
        if shifts.min(initial=0) < 0:
            raise ValueError(
                f"This network's terms cancel too finely for {np.dtype(kind)}. "
                "Compress it first, narrow the box, or export it in floating point."
            )
        done.append(IntegerLayer(whole[:-1], whole[-1], shifts, LEVELS if last else INT16))
        h, exact, zero = done[-1](h), np.maximum(z, 0), np.zeros(len(b))
        tops, scales = np.floor(top / 2**shifts).clip(0, INT16), scales / 2**shifts
    return IntegerNetwork(inputs, done, outputs, kind)


def _bits(spans: np.ndarray) -> np.ndarray:
    return np.frexp(np.maximum(spans, 1))[1]


def _spread(inputs: FixedPoint, x: np.ndarray) -> np.ndarray:
    """Each input, clamped, counted from its low end, and shifted to fill 15 bits."""
    along = inputs.along(x)
    return np.floor(along * 2.0 ** (15 - _bits(inputs.high - inputs.low)))


def _reach(matrix: np.ndarray, tops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per unit, bounds on the size of any product or partial sum, and on the whole sum."""
    up, down = tops @ np.maximum(matrix[:-1], 0), tops @ np.minimum(matrix[:-1], 0)
    return np.max([up, -down, up + matrix[-1], -down - matrix[-1]], axis=0), up + matrix[-1]


def _refitted(matrix: np.ndarray, h: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ridge fit of z, and how a change to each row is best made up for by the later rows."""
    design = np.column_stack([h / INT16, np.ones(len(h))])
    ridge = RIDGE * len(h) * np.append(design[:, :-1].var(axis=0) + 1e-3, 0)
    inverse = np.linalg.inv(design.T @ design + np.diag(ridge))
    units = np.append(np.full(h.shape[1], INT16), 1.0)[:, None]
    upper = np.linalg.cholesky((inverse + inverse.T) / 2).T / units.T
    change = inverse @ (design.T @ (z - design @ (matrix * units))) / units
    return matrix + change, upper / np.diag(upper)[:, None]


def _rounded(matrix: np.ndarray, spreading: np.ndarray | None, limit: int) -> np.ndarray:
    for i, row in enumerate(matrix[:-1]):
        whole = np.rint(row).clip(-limit, limit)
        if spreading is not None:
            matrix[i:] -= np.outer(spreading[i, i:], row - whole)
        matrix[i] = whole
    return np.rint(matrix)
