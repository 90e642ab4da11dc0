"""ReluClassifier: one plain ReLU network that gives the log-odds of classes."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from relufit._util.wording import listed
from relufit.columns import frames
from relufit.estimators.base import RacingEstimator
from relufit.network.classes import probabilities
from relufit.training.data.targets import read_weights
from relufit.training.likelihoods.classes import Classes

MOST_CLASSES = 100


class ReluClassifier(ClassifierMixin, RacingEstimator):
    """Predicts classes, with calibrated probabilities. The network gives the log-odds.

    It takes the same X and parameters as `ReluRegressor`, but for `loss`. y holds one label per
    row. `monotone` is for two classes, and limits the probability of the second of `classes_`.

    Attributes
    ----------
    classes_ : array
        The labels, sorted.
    network_ : Network
    held_out_accuracy_, held_out_log_loss_ : float
        Of the blend, on rows that its members had not seen.
    held_out_rows_, held_out_probabilities_ : arrays
        Which rows of X those were, and their probabilities (rows, classes).
    recipes_, feature_importances_
        As for `ReluRegressor`. Importances are those of the log-odds.

    Examples
    --------
    >>> from relufit import ReluClassifier
    >>> X = np.linspace(0, 1, 60)[:, None]
    >>> model = ReluClassifier("fast").fit(X, np.where(X[:, 0] > 0.5, "high", "low"))
    >>> model.predict([[0.1], [0.9]]).tolist(), model.predict_proba([[0.9]]).round().tolist()
    (['low', 'high'], [[1.0, 0.0]])
    """

    def __init__(
        self,
        effort: str = "default",
        *,
        monotone: Mapping[str | int, int] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        device: str = "cpu",
        verbose: bool = False,
    ) -> None:
        self.effort = effort
        self.monotone = monotone
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.device = device
        self.verbose = verbose

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        progress: Callable[[float], None] | None = None,
        time: Any = None,
    ) -> "ReluClassifier":
        """X is (rows, columns) and y (rows,). The rest is as for `ReluRegressor.fit`."""
        X, name = self._table(X, reset=True), getattr(y, "name", None)
        classes, labels, codes = _read_classes(y, sample_weight, len(X))
        if len(classes) > 2 and isinstance(self.monotone, Mapping) and any(self.monotone.values()):
            raise ValueError(f"monotone needs two classes; the target has {len(classes)}.")
        first = int(len(classes) == 2)  # the first of two needs no output
        targets = codes[:, None] == np.arange(first, len(classes))
        fit = self._fit(X, targets, Classes(), sample_weight, groups, progress, time)
        facts = fit.network.facts
        self.classes_, self.network_ = (
            classes,
            replace(
                fit.network,
                classes=labels,
                output_names=tuple(f"log-odds of {label}" for label in labels[first:]),
                facts=replace(
                    facts,
                    target=name if isinstance(name, str) else None,
                    unlike=[own for own in facts.unlike if own.kind != "between"],  # is in log-odds
                ),
                calibration=None,
            ),
        )
        self.held_out_probabilities_ = probabilities(Classes.link.forward(fit.held_predictions))
        scores = facts.class_scores["network"]
        self.held_out_accuracy_, self.held_out_log_loss_ = scores.accuracy, scores.log_loss
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The log-odds: (rows,) for the second of two classes, or else (rows, classes)."""
        return self._network().predict(self._table(X, reset=False))

    def predict_proba(self, X: Any) -> np.ndarray:
        """(rows, classes), in the order of `classes_`."""
        return self._network().predict_proba(self._table(X, reset=False))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]


def _read_classes(
    y: Any, sample_weight: Any, n_rows: int
) -> tuple[np.ndarray, tuple[str, ...], np.ndarray]:
    """The classes, their spelling in a model file, and each row's place among them."""
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    values = column_or_1d(np.asarray(y), warn=True)
    if len(values) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but y has {len(values)}.")
    items = frames.items(values)
    if any(map(frames.is_gap, set(items))):
        row = list(map(frames.is_gap, items)).index(True)
        raise ValueError(f"The target has a gap (NaN) at row index {row}. Drop such rows.")
    if values.dtype == object and not any(isinstance(item, str) for item in items):
        values = np.array(items)  # such as pandas' nullable booleans
    if len(set(items)) > MOST_CLASSES:
        raise ValueError(
            f"The target has {len(set(items)):,} classes; the limit is {MOST_CLASSES}. Merge the "
            "rare ones. If it is continuous, or an amount, fit it as numbers (ReluRegressor)."
        )
    with np.errstate(invalid="ignore"):  # it casts an infinite label before it refuses it
        check_classification_targets(values)
    classes, codes = np.unique(values, return_inverse=True)
    labels = tuple(map(frames.level_text, frames.items(classes)))
    if len(set(labels)) < len(labels):
        raise ValueError("Some classes differ only in the spaces around them. Spell them alike.")
    counts = np.bincount(codes, read_weights(sample_weight, n_rows) > 0)
    if np.count_nonzero(counts) < 2:
        only = f": {labels[counts.argmax()]!r}" if n_rows else ""
        raise ValueError(f"The target has only one class{only}. At least two are needed.")
    if lone := [label for label, count in zip(labels, counts, strict=True) if count == 1]:
        warnings.warn(
            f"Only one row has the class {listed(lone)}, which is too few to learn or to test it. "
            "Add rows, or merge it with another class.",
            stacklevel=3,
        )
    return classes, labels, codes
