"""The facts and the wider intervals for rows unlike the training rows, on the finished network."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from relufit.network.facts import Unlike, UnlikeKind
from relufit.network.network import Network
from relufit.network.novelty import Novelty, Subjects
from relufit.training.data.encoding import unit_values
from relufit.training.data.observations import Observations
from relufit.training.prepared import Prepared
from relufit.training.unlike.blocks import HORIZON
from relufit.training.unlike.probing import lost_steady_trend
from relufit.training.unlike.rehearsal import Rehearsed
from relufit.training.unlike.widening import SPANS, Widening, drift

PROBED_ROWS = 5000


def with_novelty(
    network: Network,
    seen: Observations,
    prepared: Prepared,
    rehearsals: Sequence[Rehearsed],
    widening: Widening,
) -> Network:
    """`network` is in the table's order, and has its calibration, held-out error and importance."""
    assert network.calibration is not None and network.facts.held_out is not None
    centre, scale, each = prepared.scaling.centre, prepared.scaling.scale, network.columns.each
    unit = np.where(scale > 0, scale, 1)
    usual = (np.array(network.facts.held_out.rmse) / unit) ** 2
    importance = np.array(list(network.facts.importance.values()))
    ranked = [j for j in np.argsort(-importance, kind="stable").tolist() if importance[j] > 0]
    rows = seen.cells(prepared.origins[:PROBED_ROWS])

    def evaluate(cells: np.ndarray) -> np.ndarray:
        return (network.evaluate(cells) - centre) / unit

    def fact(
        kind: UnlikeKind, columns: Sequence[int], count: int, more: np.ndarray, spread: np.ndarray
    ) -> Unlike:
        r2 = 1 - (usual + more) / np.where(spread > 0, spread, np.inf)
        names = [each[j].name for j in sorted(columns, key=(-importance).__getitem__)]
        return Unlike(kind, names, count, (np.sqrt(usual + more) * scale).tolist(), r2.tolist())

    facts, excess, subjects = [], {}, []
    sides = np.ones((2, 1, 1))
    for kind in dict.fromkeys(own.block.kind for own in rehearsals):
        of_kind = [own for own in rehearsals if own.block.kind == kind]
        columns = prepared.order[of_kind[0].block.columns]
        count, more, spread = _excess(prepared, of_kind)
        told = more
        if kind == "later":  # the rehearsals saw a shorter trend than the network will lose
            date, few = int(columns[0]), widening.rows_for(rows, 14)
            told = np.maximum(more, lost_steady_trend(evaluate, few, date, each[date], HORIZON))
        facts.append(fact(kind, columns.tolist(), count, told, spread))
        if kind == "later":
            excess[columns[0]] = sides * drift(SPANS)[:, None] * np.sqrt(more)
        elif kind == "subjects":
            cells = np.column_stack([seen.columns[j][1] for j in columns]).astype(float)
            subjects.append(Subjects.of(cells, columns, np.sqrt(more) * scale))
        else:
            rate = np.sqrt(more / _weighted_distance(prepared, of_kind[0], importance))
            for j in ranked[: widening.most_columns]:
                excess[j] = sides * SPANS[:, None] * np.sqrt(importance[j]) * rate
    if seen.time_column is not None:  # the race itself predicted about one period ahead
        further = np.maximum(SPANS * prepared.sample.folds.count - 1, 0)
        excess[seen.time_column] = sides * np.sqrt(further[:, None] * usual / 2)
    gaps, between = widening.gaps(evaluate, rows, ranked, each)
    grid = [j for j in gaps if not each[j].binary]
    is_grid = (
        importance[grid].sum() > 0.5
        and importance[[j for j in ranked if each[j].kind != "text" and j not in gaps]].sum() < 0.02
    )
    if is_grid and not subjects:
        # A held-out row leaves a hole in the grid, and no such hole lies between its levels.
        fitted = np.mean((evaluate(rows) - prepared.targets[:PROBED_ROWS]) ** 2, axis=0)
        at_levels = np.sqrt(usual * fitted).clip(widening.least_share * usual, usual)
        more = at_levels - usual + between
        facts.append(fact("between", grid, 0, more, prepared.targets.var(axis=0)))
    knots, lookup = widening.polylines(evaluate, rows, ranked, each, gaps, excess)
    for j in (j for own in subjects for j in own.columns if each[j].kind == "text"):
        lookup.values[knots.starts[j]] = 0  # an unseen level there is a new subject, counted once
    novelty = Novelty(knots, replace(lookup, values=lookup.values * scale), tuple(subjects))
    calibration = replace(network.calibration, novelty=novelty)
    return replace(network, facts=replace(network.facts, unlike=facts), calibration=calibration)


def _excess(
    prepared: Prepared, rehearsals: Sequence[Rehearsed]
) -> tuple[int, np.ndarray, np.ndarray]:
    """The blocks' number of rows, their excess squared error, and their targets' variance."""
    targets, weights = prepared.targets.astype(float), prepared.sample.rows.weights
    low, span = targets.min(axis=0), np.ptp(targets, axis=0)

    def mean_square(rows: Sequence[np.ndarray], raw: Sequence[np.ndarray]) -> np.ndarray:
        predictions = prepared.outputs(np.concatenate(raw)).clip(low - span, low + 2 * span)
        all_rows = np.concatenate(rows)
        return np.average((predictions - targets[all_rows]) ** 2, 0, weights[all_rows])

    blocks, raw, usual_rows, usual_raw = zip(*rehearsals, strict=True)
    rows = [block.test for block in blocks]
    more = mean_square(rows, raw) - mean_square(usual_rows, usual_raw)
    held = np.unique(np.concatenate(rows))
    spread = targets[held] - np.average(targets[held], 0, weights[held])
    return len(held), np.maximum(more, 0), np.average(spread**2, 0, weights[held])


def _weighted_distance(prepared: Prepared, rehearsed: Rehearsed, importance: np.ndarray) -> float:
    """The block's mean squared distance past its training rows, with columns by importance."""
    sample, block, total = prepared.sample, rehearsed.block, 1e-4
    for j in block.columns:
        values = unit_values(sample.encoding.axes[j], sample.rows.inputs[:, j])
        low, high = np.nanmin(values[block.train]), np.nanmax(values[block.train])
        past = np.nan_to_num(values[block.test] - values[block.test].clip(low, high))
        total += importance[prepared.order[j]] * np.mean((past / ((high - low) or 1)) ** 2)
    return total
