"""Members trained by the minibatch solver, stopped where their held-out rows are predicted best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from relufit.training.backends import Array, backend_for
from relufit.training.data.folds import NO_FOLD
from relufit.training.recipes.base import Entry, Job, Recipe, Standings, Trained, as_mlp
from relufit.training.recipes.models import Mlp
from relufit.training.recipes.sample import Sample
from relufit.training.solvers import mlp
from relufit.training.solvers.activations import relu
from relufit.training.solvers.minibatch import monotone
from relufit.training.solvers.minibatch.embedding import Embedding, EmbeddingShape
from relufit.training.solvers.minibatch.soap import MOST_ROTATED
from relufit.training.solvers.minibatch.trainer import Parameters, Settings, Trainer, stop_at
from relufit.training.solvers.result import Stop, one_standard_error_rule

GPU_TOGETHER = 64  # members that share a step are nearly free on a GPU
GPU_REFRESH = 100  # steps; eigendecompositions are what a GPU is slowest at


class Progress(NamedTuple):
    """The share of its run at which a member was stopped, and whether the second half helped."""

    share: float
    still_learning: bool = False


@dataclass(frozen=True)
class MinibatchRecipe(Recipe):
    hidden: tuple[int, ...]
    shape: EmbeddingShape
    settings: Settings
    # A run lasts `epochs`, and on a small table at least `length` times a usual number of steps.
    epochs: float = 20
    length: float = 0.8
    full_epochs_up_to: int = 50_000  # rows; beyond, the work grows as their square root
    # Shares of a run at which it may stop. Noisy tables are best within the first few hundredths.
    checks: tuple[float, ...] = (0.02, 0.04, 0.07, 0.11, 0.16, 0.23, 0.32, 0.43, 0.56, 0.7, 0.85, 1)
    patience: int = 2  # checks that are `clearly` standard errors behind the best end a run
    clearly: float = 2.0
    doubt: float = 1.0  # standard errors, within which a later check is preferred
    longer: float = 2.5  # how much longer refits run, if the race's run was still learning
    most_channels: int = 160  # over all columns
    most_pieces: int = 8000  # over all columns
    wide_sparsity: float = 0.2  # among hundreds of columns, keeps the idle ones' noise out
    together_below: int = 4000  # rows; on a smaller table, members share a step and its overhead
    stop: float = 1.0  # the share of the run at which a member without held-out rows stops

    def probe(self, sample: Sample) -> list[Job]:
        if self.remembers and not sample.recurring:
            return []
        useful = sample.encoding.useful
        return [Job(self.sized(sample, len(useful)), sample.raced_folds, useful)]

    def advance(self, sample: Sample, standings: Standings) -> list[Job]:
        """In time order, the leader runs again without the time, whose trend may not go on."""
        useful, name = sample.encoding.useful, f"{self.name} without time"
        timeless = tuple(j for j in useful if not sample.encoding.axes[j].straight)
        leads = standings.leader.recipe.name == self.name and name not in standings.entries
        recipe = replace(standings.leader.recipe, name=name)
        return [Job(recipe, sample.raced_folds, timeless)] * (
            leads and 0 < len(timeless) < len(useful)
        )

    def member_cost(self, entry: Entry) -> float:
        return self.longer if all(member.notes.still_learning for member in entry.members) else 1.0

    def refit(self, sample: Sample, entry: Entry, count: int) -> list[Job]:
        steps = round(self.member_cost(entry) * self.settings.steps)
        stop = float(np.median([member.notes.share for member in entry.members]))
        recipe = replace(self, settings=replace(self.settings, steps=steps), stop=stop)
        count = max(count, self.remembers)  # the race's members have not seen every row
        together = 3 if len(sample.rows) < self.together_below else 1
        together = GPU_TOGETHER if sample.on_gpu else together
        sizes = [min(together, count - done) for done in range(0, count, together)]
        return [Job(recipe, (NO_FOLD,) * size, entry.members[0].model.columns) for size in sizes]

    def bag(
        self, sample: Sample, entry: Entry, refitted: Sequence[Trained], room: int
    ) -> list[tuple[Mlp, float]]:
        """The race's members fill the room. They count for less if they ran less long."""
        room = 0 if self.remembers else room
        raced = entry.members[: max(room - len(refitted), not refitted)]
        worth = 1 / self.member_cost(entry)
        return [(as_mlp(m), 1.0) for m in refitted] + [(as_mlp(m), worth) for m in raced]

    def sized(self, sample: Sample, columns: int) -> "MinibatchRecipe":
        """With the steps that this sample needs, and the room that so many columns leave."""
        rows, outputs = sample.rows.targets.shape
        rows = min(sample.recurring, 20 * rows + 400) if self.remembers else rows
        batch = 2 ** round(math.log2(min(max(2.5 * math.sqrt(rows), 16), 512)))
        passed = self.epochs * min(rows, math.sqrt(rows * self.full_epochs_up_to))
        steps = max(passed / batch, self.length * min(600, 60 + 1.5 * rows)) * min(outputs**0.25, 2)
        settings = replace(
            self.settings,
            steps=round(steps),
            batch=batch,
            activation=relu if sample.directions else self.settings.activation,  # SiLU dips
            refresh=GPU_REFRESH if sample.on_gpu else self.settings.refresh,
            sparsity=self.wide_sparsity if columns >= MOST_ROTATED else 0.0,
        )
        shape = replace(
            self.shape,
            channels=max(min(self.shape.channels, self.most_channels // columns), 1),
            pieces=min(self.shape.pieces, max(self.most_pieces // columns, 4)),
        )
        least = min(32 * math.ceil(outputs / 10), 256) - 1  # outputs need units of their own
        hidden = tuple(max(units, least) for units in self.hidden)
        return replace(self, hidden=hidden, shape=shape, settings=settings)

    def train(self, sample: Sample, job: Job, seed: int) -> list[Trained]:
        backend, rng, rows = backend_for(sample.device), np.random.default_rng(seed), sample.rows
        if len(job.columns) < rows.inputs.shape[1]:
            rows = replace(rows, inputs=rows.inputs.take(job.columns, axis=1))
        embedding = Embedding(backend, sample.encoding, job.columns, self.shape, len(rows))
        sizes = [embedding.width, *self.hidden, sample.n_outputs]
        starts = [
            Parameters(mlp.random_matrices(sizes, rng), embedding.start(rng)) for _ in job.folds
        ]
        for start in starts:
            start.matrices[-1][-1] = sample.likelihood.start(rows.targets, rows.weights)
        settings, limits = replace(self.settings, likelihood=sample.likelihood), None
        if sample.directions:
            limits = monotone.embedded_limits(
                embedding, starts[0], sample.directions, self.hidden, sample.n_outputs
            )
            starts = [monotone.within(start, limits) for start in starts]
        trainer = Trainer(backend, rows, embedding, starts, settings, rng, limits)
        if job.folds[0] == NO_FOLD:
            everything = [np.arange(len(rows))] * len(job.folds)
            result = trainer.solve(everything, [stop_at(self.stop, settings.steps)])
            best, stop, progress = result.checkpoints[0], result.stop, Progress(self.stop)
            held = [rows.targets[:0]] * len(job.folds)
        else:
            best, stop, progress, held = self._best_checkpoint(trainer, sample, job.folds)
        models = [
            Mlp(
                embedding.lookup(own.front),
                [matrix.astype(float) for matrix in own.matrices],
                settings.activation,
            )
            for own in trainer.members(best)
        ]
        return [
            Trained(*each, stop, progress) for each in zip(models, job.folds, held, strict=True)
        ]

    def _best_checkpoint(
        self, trainer: Trainer, sample: Sample, folds: Sequence[int]
    ) -> tuple[Array, Stop, Progress, list[np.ndarray]]:
        """All members stop together, since one fold of a small table is too noisy to choose by."""
        held = [sample.held_rows(fold) for fold in folds]
        padded = np.stack([np.resize(rows, max(map(len, held))) for rows in held])
        stops = sorted({stop_at(share, trainer.settings.steps) for share in self.checks})
        history: list[np.ndarray] = []

        def losses() -> np.ndarray:
            return sample.row_losses(np.array(history), np.concatenate(held))

        def overfits(weights: Array) -> bool:
            each = zip(trainer.predict(weights, padded), held, strict=True)
            history.append(np.concatenate([outputs[: len(rows)] for outputs, rows in each]))
            return one_standard_error_rule(losses(), self.clearly) < len(history) - self.patience

        result = trainer.solve([sample.train_rows(fold) for fold in folds], stops, overfits)
        at = one_standard_error_rule(losses(), self.doubt)
        half = int(np.searchsorted(stops, stops[-1] / 2))
        learning = (
            0 < at == len(stops) - 1
            and one_standard_error_rule(losses()[[at, half]], self.doubt) == 0
        )
        ends = np.cumsum([len(rows) for rows in held])[:-1]
        progress = Progress(stops[at] / stops[-1], learning)
        return result.checkpoints[at], result.stop, progress, np.split(history[at], ends)
