"""Network: a plain, fully connected ReLU network, kept in the structure it was trained in."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from relufit.columns import frames
from relufit.columns.columns import Columns
from relufit.network.intervals import Calibration
from relufit.network.member import (
    BLOCK_VALUES,
    Knots,
    Layer,
    Matrix,
    Member,
    check_layers,
    stored_numbers,
)
from relufit.network.notebook import summary_html
from relufit.network.sizes import hidden_widths
from relufit.network.stacks import Stack, stacked

MAX_DENSE_BYTES = 8 * 2**30
BLOCK_CELLS = 2**19  # of a table, turned into floats at a time


@dataclass(frozen=True, eq=False)
class Network:
    """The sum of its members. `layers()` gives the same function as plain matrices.

    `columns` says how a table's text and gaps become inputs. With `knots`, every member starts
    with polylines on the columns. `facts` is what the fit found out, as JSON-ready values,
    and `calibration` gives the intervals.
    """

    members: tuple[Member, ...]
    columns: Columns | None = None
    knots: Knots | None = None
    output_names: tuple[str, ...] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    calibration: Calibration | None = None

    def __post_init__(self) -> None:
        if not self.members:
            raise ValueError("A network needs at least one member.")
        if self.knots is not None:
            _check_knots(self.knots, self.columns)
        for member in self.members:
            check_layers(member.layers)
            expected = self.n_inputs if self.knots is None else _lookup_width(member, self.knots)
            found = (member.layers[0].weights.shape[0], len(member.layers[-1].bias))
            if found != (expected, self.n_outputs):
                raise ValueError(
                    f"The layers map {found[0]} inputs to {found[1]} outputs, "
                    f"where {expected} to {self.n_outputs} are needed."
                )
        if len(self.output_names) not in (0, self.n_outputs):
            raise ValueError(f"{self.n_outputs} outputs need as many names.")
        if self.calibration is not None:
            _check_knots(self.calibration.knots, self.columns)
            self.calibration.check(len(self.members), self.n_outputs)

    @classmethod
    def from_layers(
        cls,
        layers: Iterable[tuple[Any, Any]],
        columns: Columns | None = None,
        output_names: Iterable[str] = (),
    ) -> "Network":
        """From pairs (W, b), dense or sparse: h = relu(h @ W + b), with no relu after the last."""
        member = Member(tuple(Layer(_float_matrix(W), np.array(b, float)) for W, b in layers))
        return cls((member,), columns, output_names=tuple(output_names))

    @cached_property
    def n_inputs(self) -> int:
        if self.columns is None:
            return self.members[0].layers[0].weights.shape[0]
        return int(self.columns.input_starts[-1])

    @cached_property
    def n_outputs(self) -> int:
        return len(self.members[0].layers[-1].bias)

    @property
    def input_names(self) -> list[str]:
        if self.columns is None:
            return [f"x{j}" for j in range(self.n_inputs)]
        return self.columns.input_names

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of ReLU units in each hidden layer of `layers()`."""
        return hidden_widths(self.members, self.columns, self.knots)

    @property
    def depth(self) -> int:
        """The number of hidden layers."""
        return len(self.widths)

    @property
    def width(self) -> int:
        """The number of units in the widest hidden layer."""
        return max(self.widths, default=0)

    @property
    def n_dense_weights(self) -> int:
        """Weights and biases of `layers()`, zeros included."""
        sizes = (self.n_inputs, *self.widths, self.n_outputs)
        return sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))

    @property
    def n_stored_weights(self) -> int:
        """The numbers that `predict` works with."""
        layers = [layer for member in self.members for layer in member.layers]
        lookups = [member.lookup for member in self.members if member.lookup is not None]
        return (
            sum(stored_numbers(layer.weights).size + layer.bias.size for layer in layers)
            + sum(int(np.count_nonzero(layer.bends)) for layer in layers if layer.bends is not None)
            + sum(lookup.values.size for lookup in lookups)
        )

    def cells(self, X: Any, first_row: int = 0) -> np.ndarray:
        """X as one float per column; see `relufit.columns.columns`."""
        one_column = self.n_inputs == 1 if self.columns is None else len(self.columns.each) == 1
        if one_column and np.ndim(X) == 1:
            X = np.asarray(X)[:, None]
        if self.columns is not None:
            return self.columns.cells(X, first_row)
        cells = frames.as_matrix(X).astype(float, copy=False)
        if cells.shape[1] != self.n_inputs:
            raise ValueError(
                f"X has {cells.shape[1]} columns, but the model takes {self.n_inputs}."
            )
        if not np.isfinite(cells).all():
            raise ValueError("X holds NaN or an infinite value; this network takes finite numbers.")
        return cells

    def inputs(self, X: Any) -> np.ndarray:
        """The matrix that `layers()` starts from: X itself, unless it has text or gaps."""
        cells = self.cells(X)
        return cells if self.columns is None else self.columns.inputs(cells)

    def predict(self, X: Any) -> np.ndarray:
        """Shape (rows,) for one output, else (rows, outputs)."""
        return _flat_if_single(self._by_blocks(self.evaluate, X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """(low, high), shaped as `predict`, that hold this share of rows like the fitted."""
        if not 0 < coverage < 1:
            raise ValueError(f"The coverage must lie between 0 and 1, as in 0.9; got {coverage}.")
        if self.calibration is None:
            raise ValueError("This model has no intervals: only a fit to a table calibrates them.")
        calibration = self.calibration

        def ends(cells: np.ndarray) -> np.ndarray:
            both = np.empty((len(cells), 2, self.n_outputs))
            for rows in self.blocks(len(cells)):
                parts = self.member_outputs(cells[rows])
                both[rows, 0], both[rows, 1] = calibration.interval(cells[rows], parts, coverage)
            return both

        low, high = self._by_blocks(ends, X).swapaxes(0, 1)
        return _flat_if_single(low.copy()), _flat_if_single(high.copy())

    def outside_range(self, X: Any) -> np.ndarray:
        """Per row, whether it has a value beyond the training data's, or an unseen level."""
        if self.columns is None:
            return np.zeros(len(self.cells(X)), bool)
        return self._by_blocks(self.columns.outside, X)

    def _by_blocks(self, answer: Callable[[np.ndarray], np.ndarray], X: Any) -> np.ndarray:
        """answer(cells) for all rows of X, which is never copied as a whole."""
        for start, rows in frames.row_blocks(X, BLOCK_CELLS):
            part = answer(self.cells(rows, start))
            if rows is X:
                return part
            if start == 0:
                whole = np.empty((len(X), *part.shape[1:]), part.dtype)
            whole[start : start + len(part)] = part
        return whole

    def evaluate(self, cells: np.ndarray) -> np.ndarray:
        """(rows, outputs) from cells that are known to be valid."""
        if 0 < len(cells) <= self._block_rows:
            return self._evaluate_block(cells)
        outputs = np.empty((len(cells), self.n_outputs))
        for rows in self.blocks(len(cells)):
            outputs[rows] = self._evaluate_block(cells[rows])
        return outputs

    def blocks(self, n_rows: int) -> Iterator[slice]:
        step = self._block_rows
        return (slice(start, start + step) for start in range(0, n_rows, step))

    def member_outputs(self, cells: np.ndarray) -> list[np.ndarray]:
        """Each member's share of the outputs, for one block of cells."""
        if self.knots is None:
            inputs = cells if self.columns is None else self.columns.inputs(cells)
            return [member(inputs) for member in self.members]
        slots, shares = self.knots.locate(cells)
        return [part for stack in self._stacks for part in stack(slots.T, shares.T)]

    @cached_property
    def _stacks(self) -> list[Stack]:
        return stacked(self.members)

    def _evaluate_block(self, cells: np.ndarray) -> np.ndarray:
        total, *others = self.member_outputs(cells)
        for other in others:
            total += other
        return total

    @cached_property
    def _block_rows(self) -> int:
        widest = max(max(layer.weights.shape) for m in self.members for layer in m.layers)
        if self.knots is None:
            return max(BLOCK_VALUES // max(widest, 1), 256)
        # Each member's tables must come back into the cache for each block, so these are longer.
        return max(3 * BLOCK_VALUES // max(widest, len(self.knots.each)), 256)

    def layers(self, sparse: bool = False) -> list[tuple[Matrix, np.ndarray]]:
        """[(W, b), ...] in raw units: h = relu(h @ W + b), with no relu after the last.

        h starts as `inputs(X)`. With `sparse`, each W is a SciPy CSR array.
        """
        from relufit.network.expansion import expand  # SciPy is slow to import, and not for predict

        if not sparse and 8 * self.n_dense_weights > MAX_DENSE_BYTES:
            raise ValueError(
                f"As dense matrices this network takes {self.n_dense_weights / 2**27:.0f} GiB. "
                "Use layers(sparse=True), or shrink it with relufit.compress."
            )
        chain = expand(self.members, self.columns, self.knots)
        return [(W if sparse else W.toarray(), b) for W, b in chain]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `relufit.load` opens."""
        from relufit.network.model_file import save_network  # which imports this module

        save_network(self, path)

    def _repr_html_(self) -> str:
        return summary_html(self)

    def __repr__(self) -> str:
        return (
            f"Network(inputs={self.n_inputs}, depth={self.depth}, width={self.width}, "
            f"outputs={self.n_outputs})"
        )


def as_network(model: Any) -> Network:
    """The Network in a fitted estimator, a polyline, a curve fit, a table or a construction."""
    for holder in ("network_", "network", "polyline_", "polyline"):
        if not isinstance(model, Network):
            model = getattr(model, holder, model)
    if hasattr(model, "to_network"):
        model = model.to_network()
    if not isinstance(model, Network):
        state = " that is not fitted by relufit" if hasattr(model, "fit") else ""
        raise TypeError(f"Expected a relufit model; got a {type(model).__name__}{state}.")
    return model


def _flat_if_single(outputs: np.ndarray) -> np.ndarray:
    return outputs[:, 0] if outputs.shape[1] == 1 else outputs


def _float_matrix(W: Any) -> Matrix:
    return W.tocsr().astype(float) if hasattr(W, "tocsr") else np.array(W, float, order="C")


def _check_knots(knots: Knots, columns: Columns | None) -> None:
    if columns is None or len(columns.each) != len(knots.each):
        raise ValueError("Input polylines need one list of knots per column.")
    for column, at in zip(columns.each, knots.each, strict=True):
        rising = at.ndim == 1 and np.isfinite(at).all() and (np.diff(at) > 0).all()
        if not rising or (column.kind == "text" and len(at) not in (0, len(column.levels) + 1)):
            raise ValueError(f"The knots of column {column.name!r} are not valid.")


def _lookup_width(member: Member, knots: Knots) -> int:
    lookup = member.lookup
    if lookup is None or lookup.values.shape[:-1] != (knots.starts[-1],):
        raise ValueError("Every member needs a value at each knot.")
    read = [j for j, at in enumerate(knots.each) if len(at)]
    known = np.isin(lookup.columns, read).all() and (np.diff(lookup.columns) > 0).all()
    if not (known and np.isfinite(lookup.values).all()):
        raise ValueError("A member's input polylines are not valid.")
    return len(lookup.columns) * lookup.values.shape[1]
