"""Network: a plain, fully connected ReLU network, kept in the structure it was trained in."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from relufit._util.notebook import summary_html
from relufit.columns import frames
from relufit.columns.columns import Column, Columns
from relufit.network import packing
from relufit.network.activations import Matrix
from relufit.network.archive import write_archive
from relufit.network.classes import probabilities
from relufit.network.evaluation import Evaluator
from relufit.network.facts import Facts
from relufit.network.input_stage import PLAIN_INPUTS, InputStage
from relufit.network.intervals import Calibration
from relufit.network.member import Layer, Member, check_layers

MAX_DENSE_BYTES = 8 * 2**30
BLOCK_CELLS = 2**19  # of a table, turned into floats at a time


@dataclass(frozen=True, eq=False)
class Network:
    """The sum of its members. `layers()` gives the same function as plain matrices.

    `columns` says how a table's text and gaps become inputs, and `stage` whether the members
    read those inputs or polylines on the columns. `monotone` names the columns with which no
    output ever falls (1) or rises (-1). `facts` says how the network was made, and `calibration`
    gives the intervals. With `classes`, the outputs are their log-odds.

    >>> tent = Network.from_layers([([[1, 1]], [0, -0.5]), ([[2], [-4]], [0])])
    >>> tent
    Network(inputs=1, depth=1, width=2, outputs=1)
    >>> tent.predict([0.25, 0.5, 1.0])
    array([0.5, 1. , 0. ])
    """

    members: tuple[Member, ...]
    columns: Columns
    stage: InputStage = PLAIN_INPUTS
    output_names: tuple[str, ...] = ()
    facts: Facts = field(default_factory=Facts)
    calibration: Calibration | None = None
    monotone: Mapping[str, int] = field(default_factory=dict)
    classes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not self.members:
            raise ValueError("A network needs at least one member.")
        self.stage.check(self.members, self.columns)
        for member in self.members:
            check_layers(member.layers)
            expected = self.stage.width(member, self.columns)
            found = (member.layers[0].weights.shape[0], len(member.layers[-1].bias))
            if found != (expected, self.n_outputs):
                raise ValueError(
                    f"The layers map {found[0]} inputs to {found[1]} outputs, "
                    f"where {expected} to {self.n_outputs} are needed."
                )
        if len(self.output_names) not in (0, self.n_outputs):
            raise ValueError(f"{self.n_outputs} outputs need as many names.")
        if not all(name in self.columns.names and abs(s) == 1 for name, s in self.monotone.items()):
            raise ValueError(f"monotone needs 1 or -1 for a column's name; got {self.monotone}.")
        if len(self.classes) not in (0, max(self.n_outputs, 2)):
            raise ValueError(f"{len(self.classes)} classes do not fit {self.n_outputs} outputs.")
        if self.calibration is not None:
            self.calibration.knots.check(self.columns)
            self.calibration.check(len(self.members), self.n_outputs)

    @classmethod
    def from_layers(
        cls,
        layers: Iterable[tuple[Any, Any]],
        columns: Columns | None = None,
        output_names: Iterable[str] = (),
    ) -> "Network":
        """From pairs (W, b), dense or sparse: h = relu(h @ W + b), with no relu after the last."""
        own = tuple(Layer(_float_matrix(W), np.array(b, float)) for W, b in layers)
        check_layers(own)
        columns = columns or Columns.bare(own[0].weights.shape[0])
        return cls((Member(own),), columns, output_names=tuple(output_names))

    @cached_property
    def n_inputs(self) -> int:
        return int(self.columns.input_starts[-1])

    @cached_property
    def n_outputs(self) -> int:
        return len(self.members[0].layers[-1].bias)

    @property
    def input_names(self) -> list[str]:
        return self.columns.input_names

    @property
    def output_labels(self) -> list[str]:
        """The outputs' names, or else "y" for a single one and "y0", "y1", ... for several."""
        unnamed = ["y"] if self.n_outputs == 1 else [f"y{k}" for k in range(self.n_outputs)]
        return list(self.output_names) or unnamed

    def target_columns(self, names: Sequence[str]) -> list[Column]:
        """How to read true values under these names: as classes, or in the fit's units."""
        if self.classes:
            return [Column(name, "text", self.classes) for name in names]
        if not (names and self.facts.target_units):
            return list(map(Column, names))
        known = zip(names, self.facts.target_units, strict=True)
        return [Column(name, **asdict(unit)) for name, unit in known]

    @cached_property
    def widths(self) -> tuple[int, ...]:
        """The number of ReLU units in each hidden layer of `layers()`."""
        depth = max(len(member.layers) for member in self.members) - 1
        own = zip(*(member.relu_widths(depth) for member in self.members), strict=True)
        return *self.stage.relu_widths(self.members, self.columns), *map(sum, own)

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
        return sum(member.n_stored_weights for member in self.members)

    def cells(self, X: Any, first_row: int = 0) -> np.ndarray:
        """X as one float per column; see `relufit.columns.columns`."""
        if len(self.columns.given.each) == 1 and np.ndim(X) == 1:
            X = np.asarray(X)[:, None]
        return self.columns.cells(X, first_row)

    def inputs(self, X: Any) -> np.ndarray:
        """The matrix that `layers()` starts from: X itself, unless it has text or gaps."""
        return self.columns.inputs(self.cells(X))

    def predict(self, X: Any) -> np.ndarray:
        """Shape (rows,) for one output, else (rows, outputs)."""
        return _flat_if_single(self._by_blocks(self.evaluate, X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """A classifier's probabilities (rows, classes). Its `predict` gives the log-odds."""
        if not self.classes:
            raise ValueError("This model predicts numbers, not classes. Use predict.")
        return probabilities(self._by_blocks(self.evaluate, X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[np.ndarray, np.ndarray]:
        """(low, high), shaped as `predict`, that hold this share of rows like the fitted."""
        if not 0 < coverage < 1:
            raise ValueError(f"The coverage must lie between 0 and 1, as in 0.9; got {coverage}.")
        if self.classes:
            raise ValueError("A classifier has no intervals: its probabilities say how sure it is.")
        if self.calibration is None:
            raise ValueError("This model has no intervals: only a fit to a table calibrates them.")
        calibration = self.calibration

        def ends(cells: np.ndarray) -> np.ndarray:
            both = np.empty((len(cells), 2, self.n_outputs))
            for rows in self.evaluate.blocks(len(cells)):
                parts = self.evaluate.member_outputs(cells[rows])
                both[rows, 0], both[rows, 1] = calibration.interval(cells[rows], parts, coverage)
            return both

        low, high = self._by_blocks(ends, X).swapaxes(0, 1)
        return _flat_if_single(low.copy()), _flat_if_single(high.copy())

    def outside_range(self, X: Any) -> np.ndarray:
        """Per row, whether it has a value beyond the training data's, or an unseen level."""
        return self._by_blocks(self.columns.outside, X)

    def _by_blocks(self, answer: Callable[[np.ndarray], np.ndarray], X: Any) -> np.ndarray:
        """answer(cells) for all rows of X, which is never copied as a whole."""
        if type(X) is np.ndarray and X.size <= BLOCK_CELLS:
            return answer(self.cells(X))
        for start, rows in frames.row_blocks(X, BLOCK_CELLS):
            part = answer(self.cells(rows, start))
            if rows is X:
                return part
            if start == 0:
                whole = np.empty((len(X), *part.shape[1:]), part.dtype)
            whole[start : start + len(part)] = part
        return whole

    @cached_property
    def evaluate(self) -> Evaluator:
        """`evaluate(cells)` gives (rows, outputs), from cells that are known to be valid."""
        return Evaluator(self.members, self.columns, self.stage)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "evaluate"}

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
        chain = expand(self.members, self.columns, self.stage)
        return [(W if sparse else W.toarray(), b) for W, b in chain]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, which `relufit.load` opens."""
        header = {
            "layers": [len(member.layers) for member in self.members],
            "columns": asdict(self.columns),
            "output_names": self.output_names,
            "facts": dict(self.facts),
            "monotone": dict(self.monotone),
            "classes": self.classes,
        }
        arrays = packing.pack_members(self.members, self.stage)
        write_archive(path, "network", header, arrays | packing.pack_calibration(self.calibration))

    @classmethod
    def from_archive(cls, header: Mapping[str, Any], arrays: packing.Arrays) -> "Network":
        """From the contents of a model file of any version."""
        members, stage = packing.unpack_members(header["layers"], arrays)
        # Version 1 may have no columns, and keeps the monotone limits among the facts.
        columns = header["columns"] and Columns.from_dict(header["columns"])
        return cls(
            members,
            columns or Columns.bare(members[0].layers[0].weights.shape[0]),
            stage,
            tuple(map(str, header["output_names"])),
            Facts.from_json(header["facts"]),
            packing.unpack_calibration(arrays),
            dict(header.get("monotone", header["facts"].get("monotone", {}))),
            tuple(map(str, header.get("classes", ()))),
        )

    def _repr_html_(self) -> str:
        sizes = self.n_inputs, *self.widths, self.n_outputs
        return summary_html(sizes, self.n_stored_weights, self.output_labels, self.facts)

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
