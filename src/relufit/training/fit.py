"""The whole fit: read, encode, race, blend, bag, compile."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from relufit._util.threads import one_thread
from relufit.columns import frames
from relufit.columns.columns import Columns, no_such_column
from relufit.columns.kinds import read_columns
from relufit.network.facts import Facts
from relufit.network.network import Network
from relufit.training.backends import backend_for
from relufit.training.data.encoding import encode_inputs, merge_rows
from relufit.training.data.folds import assign_folds
from relufit.training.data.repeats import with_chance_repeats
from relufit.training.data.targets import Scaling, read_targets, read_weights
from relufit.training.ensemble.blend import blended
from relufit.training.ensemble.race import race
from relufit.training.ensemble.workers import Progress, Runner, default_workers
from relufit.training.finish import summary
from relufit.training.finish.assemble import assemble
from relufit.training.finish.calibrate import calibrate, calibrate_constant
from relufit.training.likelihoods import likelihood_named
from relufit.training.policy import EFFORTS, Policy
from relufit.training.recipes.sample import Sample

MIN_ROWS = 5
PARALLEL_FROM = 2000  # rows; a smaller fit ends before worker processes have started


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


def fit_network(
    X: Any, y: Any, sample_weight: Any, groups: Any, options: Options, progress: Progress
) -> Network:
    with one_thread():
        n_rows = len(X)
        targets, names = read_targets(y, n_rows)
        weights = read_weights(sample_weight, n_rows)
        kept = slice(None) if weights.all() else np.flatnonzero(weights)
        targets, weights = targets[kept], weights[kept]
        if n_rows < MIN_ROWS:
            raise ValueError(f"A fit needs at least {MIN_ROWS} rows; got n_samples={n_rows}.")
        likelihood = likelihood_named(options.loss)
        scaling = likelihood.scaling(targets, weights)
        labels = None if groups is None else _group_numbers(groups, n_rows, kept)
        encoding, positions = encode_inputs(
            read_columns(X, kept), frames.frame_names(X) is not None, weights
        )
        rows, merged = merge_rows(positions, scaling.standardise(targets), weights, labels)
        del positions
        distinct = len(rows)
        if labels is None:
            rows = with_chance_repeats(rows, merged, weights, encoding.columns)
        else:
            labels = labels[np.unique(merged, return_index=True)[1]]
        directions = _directions(options.monotone, encoding.columns, getattr(X, "columns", ()))
        likelihood = likelihood.for_targets(rows.targets)
        sample = Sample(
            encoding,
            rows,
            np.zeros(0, int),
            0,
            likelihood,
            directions,
            options.device,
            len(rows) > distinct,
        )
        if encoding.useful and scaling.scale.any():
            network = _trained(sample, labels, scaling, options, progress)
        else:
            network = _constant(sample, scaling)
    progress(1.0)
    asked = {
        "rows": len(targets),
        "effort": options.effort,
        "loss": options.loss if isinstance(options.loss, str) else float(options.loss),
    }
    monotone = {encoding.columns.names[j]: sign for j, sign in directions.items()}
    told = Facts.from_json({**asked, **network.facts})
    return replace(network, output_names=names, facts=told, monotone=monotone)


def _trained(
    sample: Sample,
    groups: np.ndarray | None,
    scaling: Scaling,
    options: Options,
    progress: Progress,
) -> Network:
    rows, n_groups = sample.rows, None if groups is None else int(groups.max()) + 1
    policy, likelihood = options.policy or EFFORTS[options.effort], sample.likelihood
    n_folds, raced = policy.folding.counts(len(rows), n_groups)
    folds = assign_folds(len(rows), n_folds, groups)
    sample = replace(sample, folds=folds, n_folds=n_folds, raced=min(raced, int(folds.max()) + 1))
    parallel = len(rows) >= PARALLEL_FROM and options.device == "cpu"
    runner = Runner(sample, options.seed, options.n_jobs or default_workers(parallel), progress)

    entries = race(sample, policy.recipes, policy.screening, partial(runner.run, share=0.25))
    judged = sample.judged_rows
    held, raw = rows.take(judged), np.array([entry.held for entry in entries], float)
    shares = policy.blending.shares(raw, held, likelihood)
    shift = likelihood.best_shift(blended(shares, raw), held.targets, held.weights)
    blend = blended(shares, raw) + shift
    bags = policy.bagging.fill(sample, entries, shares, partial(runner.run, share=0.9))
    noise = likelihood.errors(blend, held.targets)
    network = assemble(sample, bags, scaling, noise, shift, policy.assembling)
    effects = summary.importance_shares(sample, bags)
    errors, own_errors = (likelihood.link.inverse(own) - held.targets for own in (blend, raw))
    calibration = calibrate(sample, held, errors, effects, bags, scaling, policy.calibrating)
    yardstick = own_errors[[entry.recipe.yardstick for entry in entries].index(True)]
    found = {
        "held_out": summary.held_out(held, scaling, errors, linear=yardstick),
        "recipes": summary.recipes(sample, judged, scaling, entries, own_errors, bags),
        "importance": dict(zip(sample.encoding.columns.names, effects.tolist(), strict=True)),
    }
    return replace(network, facts=Facts.from_json(found), calibration=calibration)


def _constant(sample: Sample, scaling: Scaling) -> Network:
    """For a target or inputs that never change."""
    rows, columns = sample.rows, sample.encoding.columns
    level = sample.likelihood.best_shift(np.zeros_like(rows.targets), rows.targets, rows.weights)
    layer = np.zeros((len(columns.input_names), len(level))), scaling.centre + scaling.scale * level
    errors = level - rows.targets
    found = {
        "held_out": summary.held_out(rows, scaling, errors, linear=errors),
        "recipes": [],
        "importance": dict.fromkeys(columns.names, 0.0),
    }
    calibration = calibrate_constant(sample, errors, scaling)
    return replace(
        Network.from_layers([layer], columns), facts=Facts.from_json(found), calibration=calibration
    )


def _group_numbers(groups: Any, n_rows: int, kept: np.ndarray | slice) -> np.ndarray:
    values = np.asarray(groups)
    if values.shape != (n_rows,):
        raise ValueError(f"groups needs one label per row, shape ({n_rows},); got {values.shape}.")
    labels = frames.items(values[kept])
    if any(map(frames.is_gap, set(labels))):
        raise ValueError("The groups have a gap. Give every row a group.")
    names, numbers = np.unique(np.array(list(map(str, labels))), return_inverse=True)
    if len(names) < 2:
        raise ValueError("All rows are in one group, so none can be held out. Two are needed.")
    return numbers


def _directions(
    monotone: Mapping[str | int, int], columns: Columns, labels: Iterable[Any]
) -> dict[int, int]:
    """A number is a frame's own label if the frame has such labels, and else a position."""
    names, directions = columns.names, {}
    places: dict[Any, int] = {
        label: j for j, label in enumerate(labels) if isinstance(label, Integral)
    }
    places = places or {j: j for j in range(len(names))}
    for key, sign in monotone.items():
        if key in places:
            j = places[key]
        elif key in names:
            j = names.index(str(key))
        else:
            raise ValueError(f"In monotone: {no_such_column(str(key), names)}")
        if sign not in (-1, 0, 1):
            raise ValueError(f"monotone takes +1 (rising) or -1 (falling); {key!r} has {sign!r}.")
        if sign and columns.each[j].kind == "text":
            raise ValueError(f"Column {names[j]!r} is text, which has no order to be monotone in.")
        if sign:
            directions[j] = int(sign)
    return directions
