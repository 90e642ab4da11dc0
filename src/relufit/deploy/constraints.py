"""Linear constraints on a model's inputs and outputs, from text, dicts or SciPy's class."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from relufit.columns.columns import Key, position
from relufit.columns.frames import as_number
from relufit.deploy.domain import Domain

Row = tuple[np.ndarray, float | None, float | None]  # coefficients of columns then outputs; limits
NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
DATE = r"\d{4}-\d\d?-\d\d?(?:[T ]\d\d:[\d:.]+(?:Z|[-+]\d\d:\d\d)?)?"


@dataclass(frozen=True, eq=False)
class Rules:
    """points @ on_points + outputs @ on_outputs <= limits, with one column per rule."""

    on_points: np.ndarray
    on_outputs: np.ndarray
    limits: np.ndarray

    @property
    def involve_outputs(self) -> np.ndarray:
        return np.count_nonzero(self.on_outputs, axis=0) > 0

    def with_limit(self, weights: np.ndarray, limit: float) -> "Rules":
        """With a last rule, outputs @ weights <= limit."""
        on_points = np.pad(self.on_points, ((0, 0), (0, 1)))
        return Rules(on_points, np.c_[self.on_outputs, weights], np.append(self.limits, limit))


def read_rules(
    domain: Domain, outputs: list[str], constraints: Any, limits: Mapping[Key, Any] | None
) -> Rules:
    names, n_columns = domain.columns.names + outputs, len(domain.low)
    rows = [
        row for constraint in listed(constraints) for row in _rows(constraint, names, n_columns)
    ]
    for key, ends in (limits or {}).items():
        if np.shape(ends) != (2,):
            raise ValueError(f"The limit on {key!r} is (low, high), with None for no limit.")
        rows.append((np.eye(1, len(names), n_columns + position(key, outputs))[0], *ends))
    sides = [
        sign * np.append(coefficients, end)
        for coefficients, low, high in rows
        for sign, end in ((-1.0, low), (1.0, high))
        if end is not None and sign * end != np.inf
    ]
    table = np.reshape(sides, (len(sides), len(names) + 1)).T
    if not np.isfinite(table).all():
        raise ValueError("A constraint holds a NaN or an infinite number.")
    for j in domain.choices:
        if table[j].any():
            raise ValueError(
                f"Column {names[j]!r} is text or a gap, so it cannot be in a linear constraint. "
                "List the levels that it may take in the box."
            )
    return Rules(table[:n_columns], table[n_columns:-1], table[-1])


def read_weights(output: Key | Mapping[Key, float], names: list[str]) -> np.ndarray:
    """(outputs,) from one output, or from {output: weight}."""
    weights = np.zeros(len(names))
    for key, weight in (output if isinstance(output, Mapping) else {output: 1}).items():
        weights[position(key, names)] += weight
    if not (weights.any() and np.isfinite(weights).all()):
        raise ValueError(f"The outputs' weights must be finite, and not all 0; got {output}.")
    return weights


def listed(constraints: Any) -> list[Any]:
    """One constraint, several or None, as a list."""
    alone = isinstance(constraints, str) or hasattr(constraints, "lb") or _is_triple(constraints)
    return [constraints] if alone else list(constraints or ())


def _is_triple(item: Any) -> bool:
    return (
        isinstance(item, tuple | list)
        and len(item) == 3
        and all(end is None or isinstance(end, int | float | np.number) for end in item[1:])
    )


def _rows(constraint: Any, names: list[str], n_columns: int) -> Iterator[Row]:
    if isinstance(constraint, str):
        yield from _parse(constraint, names)
    elif hasattr(constraint, "lb"):
        matrix = constraint.A.toarray() if hasattr(constraint.A, "toarray") else constraint.A
        for triple in zip(matrix, constraint.lb, constraint.ub, strict=True):
            yield from _rows(triple, names, n_columns)
    elif _is_triple(constraint):
        terms, low, high = constraint
        coefficients = np.zeros(len(names))
        if isinstance(terms, Mapping):
            for key, coefficient in terms.items():
                coefficients[position(key, names)] += coefficient
        elif np.shape(terms) == (n_columns,):
            coefficients[:n_columns] = terms
        else:
            raise ValueError(f"A constraint needs {n_columns} coefficients, one per column.")
        yield coefficients, low, high
    else:
        raise ValueError(
            "A constraint is text such as 'a + 2*b <= 5', a (coefficients, low, high), "
            f"or a scipy LinearConstraint; got {constraint!r}."
        )


def _number(text: str) -> float:
    """A date is its seconds since 1970, and never a difference of three numbers."""
    try:
        return as_number(text, dates=bool(re.fullmatch(DATE, text)))
    except ValueError:
        raise ValueError(
            f"Cannot read {text!r} in a constraint. Write a date as in 2024-03-01, "
            "or put spaces round a minus sign."
        ) from None


def _parse(text: str, names: list[str]) -> Iterator[Row]:
    """Sums of `number * name` between <=, >= and =. Names may hold any character."""
    longest_first = sorted(filter(None, names), key=len, reverse=True)
    name = "|".join(map(re.escape, longest_first))
    # A column whose name reads as a number, such as 2020, is written with a factor: 1*2020.
    term = re.compile(
        rf"\s*(?P<sign>[-+]?)\s*(?:(?P<constant>{DATE}|{NUMBER})(?=\s*(?:[-+<>=]|$))"
        rf"|(?:(?P<factor>{NUMBER})\s*\*?\s*)?(?P<name>{name})(?!\w)"
        rf"(?:\s*\*\s*(?P<after>{NUMBER}))?)\s*(?P<relation>[<>=]=?)?"
    )
    sums, relations, at, first = [np.zeros(len(names) + 1)], [], 0, True
    while at < len(text.rstrip()) or first:
        found = term.match(text, at)
        if found is None or not (first or found["sign"]):
            raise ValueError(
                f"Cannot read the constraint {text!r} from {text[at:].strip()!r} on. Write sums of "
                f"number * name, as in '2*{names[0]} <= 5', with the names "
                f"{', '.join(map(repr, names[:12]))}{', ...' * (len(names) > 12)}."
            )
        size = _number(found["constant"] or found["factor"] or "1") * float(found["after"] or 1)
        place = names.index(found["name"]) if found["name"] else -1
        sums[-1][place] += -size if found["sign"] == "-" else size
        at, first = found.end(), bool(found["relation"])
        if first:
            relations.append(found["relation"][0])
            sums.append(np.zeros(len(names) + 1))
    if not relations:
        raise ValueError(f"The constraint {text!r} needs one of <=, >= and =.")
    for (left, right), relation in zip(pairwise(sums), relations, strict=True):
        limit = right[-1] - left[-1]
        low, high = None if relation == "<" else limit, None if relation == ">" else limit
        yield (left - right)[:-1], low, high
