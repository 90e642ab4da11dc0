"""How wrong a classifier is: its table of scores, its confusion table and its reliability plot."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from relufit._util.plotting import MAIN
from relufit.network.classes import ClassScores
from relufit.report.drawing import DARK, MUTED, Axes, label, prepared
from relufit.report.scores import UNLIKE, all_scores, unlike_rows
from relufit.report.subject import Subject, subjects_of
from relufit.report.tables import Rows, outputs_name

MOST_CONFUSED = 12  # classes


def plot_reliability(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """How often a classifier's probabilities came true: on held-out rows, and on X and y.

    >>> from relufit import ReluClassifier, report
    >>> model = ReluClassifier("fast").fit([[x] for x in range(10)], list("aaaababbbb"))
    >>> report.plot_reliability(model).get_xlabel()
    'probability of b'
    """
    subjects = subjects_of(model, X, y)
    if not (scores := scores_by_rows(subjects)):
        raise ValueError("A reliability plot needs a fitted classifier, or one with rows X and y.")
    return draw_reliability(subjects[0].network.classes, scores, ax)


def scores_by_rows(subjects: Sequence[Subject]) -> dict[str, ClassScores]:
    """The network's scores, by the rows that they were measured on."""
    first, kept = subjects[0], subjects[0].network.facts.class_scores
    found = {"held-out rows": kept["network"]} if kept else {}
    if first.network.classes and first.is_tested:
        actual, shares = (
            np.column_stack(own) for own in zip(*(s.measured for s in subjects), strict=True)
        )
        if len(subjects) == 1:
            actual, shares = np.hstack([1 - actual, actual]), np.hstack([1 - shares, shares])
        measured = ClassScores.of(shares, actual.argmax(axis=1), np.ones(len(actual)))
        found[f"these {len(actual):,} rows"] = measured
    return found


def error_rows(subjects: Sequence[Subject]) -> Rows:
    """With a header; empty if no error is known. Of unlike rows only the Brier score is kept."""
    kept, lines = subjects[0].network.facts.class_scores, all_scores(subjects)
    by_name = {f"{name}, held out": scores for name, scores in kept.items()}
    by_name |= {f"network, on {rows}": own for rows, own in scores_by_rows(subjects).items()}
    unlike = [f"network, on {UNLIKE[own['kind']]}" for own in unlike_rows(subjects)]
    rows = [(f"Error in {outputs_name(subjects)}", "Accuracy", "Log loss", "Brier", "AUC")]
    for line in lines:
        brier, name = f"{math.fsum(score.rmse**2 for score in line):#.3g}", line[0].name
        if name in unlike:
            rows.append((name, "-", "-", brier, "-"))
        else:
            own = by_name[name]
            auc = "-" if own.auc is None else f"{own.auc:.3f}"
            rows.append((name, f"{own.accuracy:.1%}", f"{own.log_loss:#.3g}", brier, auc))
    return [row[: 5 if len(subjects) == 1 else 4] for row in rows] if lines else []


def confusion_rows(classes: Sequence[str], scores: ClassScores) -> Rows:
    """With a header. Of many classes, the commonest are listed, and the others counted together."""
    counts, names = np.array(scores.confusion), list(classes)
    if len(names) > MOST_CONFUSED:
        common = np.sort(np.argsort(-counts.sum(axis=1), kind="stable")[: MOST_CONFUSED - 1])
        merging = np.eye(len(names))[:, common]
        merging = np.column_stack([merging, 1 - merging.sum(axis=1)])
        counts, names = merging.T @ counts @ merging, [*(names[k] for k in common), "others"]
    lines = ((name, *(f"{n:,.0f}" for n in row)) for name, row in zip(names, counts, strict=True))
    return [("Actual \u2193, predicted \u2192", *names), *lines]


def draw_reliability(
    classes: Sequence[str], scores: dict[str, ClassScores], ax: Axes | None
) -> Axes:
    ax = prepared(ax)
    ax.plot([0, 1], [0, 1], color=MUTED, lw=0.8)
    for (name, own), color in zip(scores.items(), (MAIN, DARK), strict=False):
        stated, true, rows = np.array(own.reliability).T
        chance = 2 * np.sqrt(stated * (1 - stated).clip(0) / rows)
        ax.errorbar(stated, true, chance, marker="o", ms=4, color=color, elinewidth=0.6, label=name)
    which = label(classes[1], 20) if len(classes) == 2 else "the likeliest class"
    ax.set(xlabel=f"probability of {which}", ylabel="share that came true", ylim=(-0.03, 1.03))
    ax.legend(frameon=False, loc="upper left")
    return ax
