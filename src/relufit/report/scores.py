"""How wrong a model is: its scores, and the words that say which of them holds for which rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from relufit._util.wording import listed
from relufit.report.subject import Subject

DIFFERENT = 1.1  # errors within this ratio are the same, as far as held-out rows can tell
UNLIKE = {
    "later": "later rows",
    "subjects": "new subjects",
    "beyond": "rows just beyond the data",
    "between": "rows between the levels",
    "combinations": "new combinations of the inputs. Known ones recur, and are predicted better",
}
HOW_MEASURED = {
    "later": "The latest rows by {} were held out together, up to 40% of the fitted time ahead.",
    "subjects": "Rows that share their {} were taken for one subject, and held out together.",
    "beyond": "The rows at the ends of {} were held out together.",
    "between": "The data have only a few levels of {}.",
}


@dataclass(frozen=True)
class Score:
    name: str
    rmse: float
    r2: float


def _kept(name: str, facts: Mapping[str, Any] | None, prefix: str, output: int) -> Score:
    rmse, r2 = ((facts or {}).get(prefix + key) for key in ("rmse", "r2"))
    values = rmse[output] if rmse else None, r2[output] if r2 else 0.0
    return Score(name, *(math.nan if value is None else float(value) for value in values))


def held_out_scores(subject: Subject) -> list[Score]:
    """The network, a linear fit and a constant, on rows that each was not fitted to."""
    held_out = subject.network.facts.get("held_out")
    prefixes = {"network": "", "linear fit": "linear_", "constant": "constant_"}
    scores = [_kept(name, held_out, prefix, subject.output) for name, prefix in prefixes.items()]
    return [score for score in scores if math.isfinite(score.rmse)]


def unlike_rows(subjects: Sequence[Subject]) -> list[Mapping[str, Any]]:
    """The kinds of rows on which the error differs from the held-out one."""
    facts = subjects[0].network.facts

    def differs(unlike: Mapping[str, Any]) -> bool:
        own, usual = (np.array(f["rmse"], float) + 1e-300 for f in (unlike, facts["held_out"]))
        return abs(np.log(own / usual)[[s.output for s in subjects]].mean()) > math.log(DIFFERENT)

    return list(filter(differs, facts.get("unlike", ())))


def measured_score(subject: Subject) -> Score:
    actual, predicted = subject.measured
    mse, variance = np.mean((actual - predicted) ** 2), actual.var()
    r2 = 1 - mse / variance if variance > 0 else math.nan
    return Score(f"network, on these {len(actual):,} rows", math.sqrt(mse), r2)


def all_scores(subjects: Sequence[Subject]) -> list[list[Score]]:
    """For each line of the table of errors, the score of each output."""
    unlike, each = unlike_rows(subjects), []
    for subject in subjects:
        own = [Score(f"{s.name}, held out", s.rmse, s.r2) for s in held_out_scores(subject)]
        own[1:1] = [
            _kept(f"network, on {UNLIKE[u['kind']]}", u, "", subject.output) for u in unlike
        ]
        if all(other.is_tested for other in subjects):
            own.append(measured_score(subject))
        each.append(own)
    return [list(line) for line in zip(*each, strict=False)]


def pooled(scores: Sequence[Score]) -> Score:
    """Over outputs: the RMSE of all their errors, and the mean of their R2."""
    known = [score.r2 for score in scores if math.isfinite(score.r2)] or [math.nan]
    rmse = math.hypot(*(score.rmse for score in scores)) / math.sqrt(len(scores))
    return Score(scores[0].name, rmse, sum(known) / len(known))


def error_notes(subjects: Sequence[Subject]) -> list[str]:
    """Which error to expect where."""
    first, notes = subjects[0], list[str]()
    if "held_out" not in first.network.facts:
        return notes
    if leaks := first.network.facts.leaks:
        others = f" So does each of {', '.join(leaks[1:6])}." * (len(leaks) > 1)
        notes.append(
            f"Possible leak: {leaks[0]} alone predicts the target almost perfectly.{others} If a "
            "column is worked out from the target, or is known only afterwards, leave it out."
        )
    if kind := first.network.facts["held_out"].get("kind"):
        notes.append(f"The held-out rows were {UNLIKE[kind]}.")
    for unlike in unlike_rows(subjects):
        notes.append(
            f"For {UNLIKE[unlike['kind']]}, expect the error on their own line, not the held-out "
            f"one. {HOW_MEASURED[unlike['kind']].format(listed(unlike['columns']))}"
        )
    if first.cells is not None and not first.held_out and (outside := first.outside).any():
        column = first.columns[int(outside.sum(axis=0).argmax())].name
        notes.append(
            f"{outside.any(axis=1).sum():,} of these {len(outside):,} rows lie outside the data "
            f"that the model was fitted to, most of all in {column}. The held-out error does not "
            "apply to them."
        )
    elif first.is_tested and measured_score(first).rmse < held_out_scores(first)[0].rmse:
        notes.append("If the model was fitted to these rows, the error on them flatters it.")
    return notes
