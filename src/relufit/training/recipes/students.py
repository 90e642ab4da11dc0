"""Students: networks that learn a teacher's values on invented rows, and are delivered for it.

A teacher holds its training rows, and a student does not. The teacher's values have no noise, so
a close student is plain least squares: its penalty falls with its error, until that is negligible.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from relufit.network.member import Lookup
from relufit.training.backends import Backend
from relufit.training.data import bases
from relufit.training.data.encoding import Axis, Encoding, Rows
from relufit.training.recipes.models import Mlp
from relufit.training.recipes.newton import to_mlp
from relufit.training.solvers import mlp
from relufit.training.solvers.gauss_newton import levenberg_marquardt as lm
from relufit.training.solvers.gauss_newton.channels import Channel, channels_for, design_on
from relufit.training.solvers.gauss_newton.evidence import random_state


@dataclass(frozen=True)
class CloseStudent:
    """Gauss-Newton on one output. The noise it assumes is `trust` times its mean squared error."""

    hidden: tuple[int, ...] = (14, 12, 12)
    rows: int = 2400
    steps: int = 80
    steps_per_round: int = 4
    trust: float = 0.05

    def learn(
        self,
        encoding: Encoding,
        columns: Sequence[int],
        polylines: dict[int, np.ndarray],
        rows: Rows,
        tolerance: float,
        rng: np.random.Generator,
    ) -> Mlp:
        """Until its RMSE is within `tolerance`. `polylines` are the teacher's, at the slots."""
        channels = [
            _following(encoding.axes[own.column], own.column, polylines[own.column])
            if own.column in polylines
            else own
            for own in channels_for(encoding, columns, 1)
        ]
        design, settings = design_on(channels, rows.inputs), lm.Settings(tune=False)
        state = random_state(design, self.hidden, np.array([self.trust]), rng)
        judge = lm.Model(Backend(), design, settings.activation)
        for _ in range(self.steps // self.steps_per_round):
            states = lm.solve(Backend(), design, rows, settings, state, self.steps_per_round)
            state = states.checkpoints[-1]
            error = rows.weights @ (judge.forward(state.blocks).outputs - rows.targets) ** 2
            if (error := error / len(rows)) < tolerance**2:
                break
            noise = np.minimum(state.noise, self.trust * error)
            state = replace(state, noise=noise, damping=state.damping * (state.noise / noise)[0])
        return to_mlp(encoding, channels, state, settings)


def _following(axis: Axis, column: int, polyline: np.ndarray) -> Channel:
    """The teacher's polyline, which may straighten: on few knots its kinks are a noise."""
    polyline = polyline - axis.masses @ polyline
    polyline /= np.sqrt(axis.masses @ polyline**2) or 1
    features = [bases.trend(axis) - polyline, 5 * bases.gap_indicator(axis)]
    return Channel(column, polyline, np.column_stack(features))


def side_by_side(students: Sequence[Mlp]) -> Mlp:
    """One member with each student's output. They have one depth, and read the same columns."""
    lookups = [student.lookup for student in students]
    layers = []
    for own in zip(*(mlp.to_layers(student.matrices) for student in students), strict=True):
        weights = block_diag(*(layer.weights for layer in own))
        layers.append(np.vstack([weights, np.concatenate([layer.bias for layer in own])]))
    # A lookup gives its channels column by column, where the blocks go student by student.
    order = np.arange(len(layers[0]) - 1).reshape(len(lookups), len(lookups[0].columns), -1)
    layers[0] = layers[0][np.append(order.transpose(1, 0, 2), -1)]
    lookup = Lookup(lookups[0].columns, np.hstack([own.values for own in lookups]))
    return Mlp(lookup, mlp.with_spare_columns(layers), students[0].activation)
