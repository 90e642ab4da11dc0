"""The whole fit: prepare, race, blend, bag and rehearse, compile, calibrate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import cpu_count, effective_n_jobs

from relufit._util.threads import one_thread
from relufit.network.facts import Facts, UnlikeKind
from relufit.network.network import Network
from relufit.network.survey import surveyed
from relufit.training.backends import backend_for
from relufit.training.contest import Outcome, contest
from relufit.training.data.observations import Observations, read_observations
from relufit.training.ensemble.bag import Bag
from relufit.training.ensemble.workers import Progress, Runner, default_workers
from relufit.training.finish import summary
from relufit.training.finish.calibrate import calibrate_constant
from relufit.training.finish.novelty import with_novelty
from relufit.training.likelihoods import likelihood_named
from relufit.training.likelihoods.classes import Classes
from relufit.training.policy import EFFORTS, Policy, policy_for
from relufit.training.prepare import prepare
from relufit.training.prepared import Prepared
from relufit.training.recipes.screening import shuffled_changes

PARALLEL_FROM = 2000  # rows; a smaller fit ends before worker processes have started
SURVEYED_CELLS = 2_000_000


@dataclass(frozen=True)
class Options:
    """See `ReluRegressor`. A benchmark may give a `policy`, in place of the effort's."""

    effort: str = "default"
    loss: Any = "squared"
    monotone: Mapping[str | int, int] = field(default_factory=dict)
    seed: int = 0
    n_jobs: int | None = None
    device: str = "cpu"
    policy: Policy | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.effort, str) or self.effort not in EFFORTS:
            raise ValueError(f'effort must be "fast", "default" or "best"; got {self.effort!r}.')
        if not isinstance(self.monotone, Mapping):
            raise ValueError('monotone must map columns to +1 or -1, as in {"age": 1}.')
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise ValueError(
                f"n_jobs must be a number of workers, or -1 for all; got {self.n_jobs!r}."
            )
        likelihood_named(self.loss)
        backend_for(self.device)


@dataclass(frozen=True, eq=False)
class Fit:
    """The network, and the race's `held_predictions` (rows, outputs) on the `held_rows` of X."""

    network: Network
    held_rows: np.ndarray
    held_predictions: np.ndarray


def fit_network(
    X: Any,
    y: Any,
    sample_weight: Any,
    groups: Any,
    options: Options,
    progress: Progress,
    time: Any = None,
) -> Fit:
    likelihood = likelihood_named(options.loss)
    policy = options.policy or policy_for(options.effort, likelihood)
    with one_thread(), backend_for(options.device).full_precision():
        seen = read_observations(X, y, sample_weight, groups, time, options.monotone)
        prepared = prepare(seen, likelihood, policy, options.device)
        if prepared.sample.encoding.useful and prepared.scaling.scale.any():
            fit = _trained(seen, prepared, policy, options, progress)
        else:
            fit = _constant(seen, prepared)
    progress(1.0)
    loss = float(options.loss) if isinstance(options.loss, Real) else str(options.loss)
    facts = replace(fit.network.facts, rows=len(seen.targets), effort=options.effort, loss=loss)
    monotone = {seen.columns[j][0].name: sign for j, sign in seen.directions.items()}
    network = replace(fit.network, output_names=seen.output_names, facts=facts, monotone=monotone)
    return replace(fit, network=network)


def _trained(
    seen: Observations, prepared: Prepared, policy: Policy, options: Options, progress: Progress
) -> Fit:
    sample = prepared.sample
    parallel = len(sample.rows) >= PARALLEL_FROM and options.device == "cpu"
    n_jobs = options.n_jobs or default_workers(parallel)
    sample = replace(sample, cores=min(effective_n_jobs(n_jobs), cpu_count()))
    runner = Runner(options.seed, n_jobs, progress)
    outcome = contest(sample, policy, runner)
    if sample.recurring:
        recalled = policy.recalling.recalled(
            sample, outcome.entries, outcome.blend, prepared.copies, policy.blending
        )
        outcome = replace(outcome, blend=recalled)
    sample, entries, blend = outcome.sample, outcome.entries, outcome.blend
    heaviest = entries[blend.shares.mean(axis=1).argmax()]
    changes = shuffled_changes(sample, heaviest.members[0])
    importance = changes / (changes.sum() or 1)

    refits = policy.bagging.jobs(sample, entries, blend.shares)
    blocks = policy.rehearsing.blocking.blocks(sample, importance, seen.groups is not None)
    rehearsals = policy.rehearsing.jobs(sample, blocks, entries, blend.shares)
    results = runner.run(sample, [*refits, *rehearsals], share=0.9)
    bags = policy.bagging.bags(sample, entries, blend.shares, refits, results[: len(refits)])

    network = _finished(seen, prepared, policy, outcome, bags, importance)
    rehearsed = [member.notes for members in results[len(refits) :] for member in members]
    network = with_novelty(network, seen, prepared, rehearsed, policy.widening)
    predictions = prepared.scaling.restore(prepared.outputs(blend.held))
    predictions = predictions.clip(*policy.assembling.bounds(prepared, blend))
    return Fit(network, seen.numbers[prepared.origins[sample.judged_rows]], predictions)


def _finished(
    seen: Observations,
    prepared: Prepared,
    policy: Policy,
    outcome: Outcome,
    bags: Sequence[Bag],
    importance: np.ndarray,
) -> Network:
    """In the user's terms, with its facts and the intervals for rows like the training rows."""
    sample, judged = prepared.sample, prepared.sample.judged_rows
    entries, blend = outcome.entries, outcome.blend
    network = policy.assembling.network(prepared, bags, blend, outcome.sample.rows.weights)
    bounds, scaling = policy.assembling.bounds(prepared, blend), prepared.scaling
    held = replace(sample.rows.take(judged), targets=prepared.targets[judged])
    least, most = (bounds - scaling.centre) / np.where(scaling.scale > 0, scaling.scale, 1)
    own = prepared.outputs(blend.held).clip(least, most)
    # An interval holds a share of the rows, whatever their weights.
    counted = replace(held, weights=prepared.copies[judged])
    calibration = policy.calibrating.calibration(
        sample.encoding, counted, own, importance, bags, prepared.scaling
    )
    calibration = replace(calibration, centre=network.members[-1].layers[-1].bias, bounds=bounds)
    linear = prepared.outputs(next(entry.held for entry in entries if entry.recipe.yardstick))
    kind: UnlikeKind | None = "combinations" if blend.of_new_cells else None
    kind = kind if seen.groups is None else "subjects"
    facts = Facts(
        held_out=summary.held_out(
            held, prepared.scaling.scale, own, linear, "later" if sample.folds.ordered else kind
        ),
        recipes=summary.recipes(prepared, held, entries, bags),
        class_scores=summary.class_scores(prepared, judged, own, linear),
    )
    network = prepared.in_table_order(replace(network, facts=facts, calibration=calibration))
    rows = slice(max(SURVEYED_CELLS // len(seen.columns), 500))
    origins = prepared.origins[rows]
    return surveyed(network, seen.cells(origins), seen.targets[origins], sample.rows.weights[rows])


def _constant(seen: Observations, prepared: Prepared) -> Fit:
    """For a target or inputs that never change."""
    sample, columns, scaling = prepared.sample, prepared.columns, prepared.scaling
    rows = replace(sample.rows, targets=prepared.targets)
    level = sample.likelihood.best_shift(np.zeros_like(rows.targets), rows.targets, rows.weights)
    level = level + sample.likelihood.start(rows.targets, rows.weights)
    own = np.broadcast_to(sample.likelihood.link.inverse(level), rows.targets.shape)
    bias = level if isinstance(sample.likelihood, Classes) else scaling.restore(own[0])
    layer = np.zeros((len(columns.input_names), len(level))), bias
    network = replace(
        Network.from_layers([layer], columns),
        facts=Facts(
            held_out=summary.held_out(rows, scaling.scale, own, own, None),
            importance=dict.fromkeys(columns.names, 0.0),
            class_scores=summary.class_scores(prepared, slice(None), own, own),
        ),
        calibration=calibrate_constant(
            len(columns.each), own - rows.targets, prepared.copies, scaling
        ),
    )
    return Fit(network, seen.numbers[prepared.origins], scaling.restore(own))
