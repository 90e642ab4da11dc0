"""Members trained by the minibatch solver, stopped where their held-out rows are predicted best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relufit.network.member import Member
from relufit.training import monotone, perceptron
from relufit.training.backends import Array, backend_for
from relufit.training.embedding import Embedding, EmbeddingShape
from relufit.training.minibatch import Parameters, Settings, Trainer, stop_at
from relufit.training.trained import NO_FOLD, Sample, Trained, latest_good

# Noisy tables are at their best within the first few hundredths of a run.
CHECKS = (0.02, 0.04, 0.07, 0.11, 0.16, 0.23, 0.32, 0.43, 0.56, 0.7, 0.85, 1.0)
PATIENCE = 2  # checks
DOUBT, CLEARLY = 1.0, 2.0  # standard errors


@dataclass(frozen=True)
class MinibatchRecipe:
    """A member that holds no row out runs for `stop`, a share of the steps.

    Without `early_stopping`, every member runs to the end.
    """

    name: str
    hidden: tuple[int, ...]
    shape: EmbeddingShape
    settings: Settings
    stop: float = 1.0
    early_stopping: bool = True

    def train(
        self, sample: Sample, folds: Sequence[int], columns: Sequence[int], seed: int
    ) -> list[Trained]:
        backend, rng, rows = backend_for(sample.device), np.random.default_rng(seed), sample.rows
        if len(columns) < rows.inputs.shape[1]:
            rows = replace(rows, inputs=rows.inputs.take(columns, axis=1))
        embedding = Embedding(backend, sample.encoding, columns, self.shape, len(rows))
        outputs = rows.targets.shape[1]
        sizes = [embedding.width, *self.hidden, outputs]
        starts = [
            Parameters(perceptron.random_matrices(sizes, rng), embedding.start(rng)) for _ in folds
        ]
        settings, limits = replace(self.settings, loss=sample.loss), None
        if sample.directions:
            limits = monotone.embedded_limits(
                embedding, starts[0], sample.directions, self.hidden, outputs
            )
            starts = [monotone.within(start, limits) for start in starts]
        trainer = Trainer(backend, rows, embedding, starts, settings, rng, limits)
        if folds[0] == NO_FOLD:
            everything = [np.arange(len(rows))] * len(folds)
            (best,) = trainer.run(everything, [stop_at(self.stop, settings.steps)])
            progress, held, learning = self.stop, [rows.targets[:0]] * len(folds), False
        else:
            best, progress, held, learning = _best_checkpoint(
                trainer, sample, folds, CHECKS if self.early_stopping else (1.0,)
            )
        return [
            Trained(
                Member(perceptron.to_layers(own.matrices), embedding.lookup(own.front)),
                settings.activation,
                fold,
                predictions,
                progress,
                still_learning=learning,
            )
            for own, fold, predictions in zip(trainer.members(best), folds, held, strict=True)
        ]


def _best_checkpoint(
    trainer: Trainer, sample: Sample, folds: Sequence[int], checks: Sequence[float]
) -> tuple[Array, float, list[np.ndarray], bool]:
    """All members stop together, since one fold of a small table is too noisy to choose by."""
    held = [sample.held_rows(fold) for fold in folds]
    padded = np.stack([np.resize(rows, max(map(len, held))) for rows in held])
    stops = sorted({stop_at(share, trainer.settings.steps) for share in checks})
    history: list[np.ndarray] = []
    checkpoints = []
    for weights in trainer.run([sample.train_rows(fold) for fold in folds], stops):
        each = zip(trainer.predict(weights, padded), held, strict=True)
        history.append(np.concatenate([outputs[: len(rows)] for outputs, rows in each]))
        checkpoints.append(weights)
        losses = sample.row_losses(np.array(history), np.concatenate(held))
        if latest_good(losses, CLEARLY) < len(history) - PATIENCE:
            break
    at = latest_good(losses, DOUBT)
    ends = np.cumsum([len(rows) for rows in held])[:-1]
    # Whether the run was still clearly improving over its second half.
    half = int(np.searchsorted(stops, stops[-1] / 2))
    learning = (
        len(checks) > 1 and at == len(stops) - 1 and latest_good(losses[[at, half]], DOUBT) == 0
    )
    return checkpoints[at], stops[at] / stops[-1], np.split(history[at], ends), learning
