"""What is known about how a network was made. A model file keeps all of it, as JSON.

Lists of numbers have one entry per output. A new field needs a default, so that older files open.
"""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from functools import cached_property
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from relufit.network.classes import ClassScores

UnlikeKind = Literal["later", "subjects", "beyond", "between", "combinations"]


@dataclass(frozen=True)
class HeldOut:
    """Errors on rows that a fit did not see: its own, a linear fit's and a constant's.

    They were picked at random, unless `kind` says that they were later rows, whole subjects, or
    new combinations of the inputs.
    """

    rows: int
    rmse: list[float]
    r2: list[float]
    linear_rmse: list[float]
    linear_r2: list[float]
    constant_rmse: list[float]
    kind: UnlikeKind | None = None


@dataclass(frozen=True)
class Unlike:
    """The error on rows that differ from the training rows in `columns`.

    They are later, of new subjects, just beyond the data, or between the levels of a grid.
    `rows` of that kind were held out: none for a grid, where the network's own levels are.
    """

    kind: UnlikeKind
    columns: list[str]
    rows: int
    rmse: list[float]
    r2: list[float]


@dataclass(frozen=True)
class RacedRecipe:
    """A recipe that finished the race. One that lost has no members, and weight 0."""

    name: str
    members: int
    weight: float
    held_out_rmse: list[float]
    columns: list[str]


@dataclass(frozen=True)
class Compression:
    """The distance from the model that was compressed, at its rows and between them."""

    rmse: list[float]
    worst: list[float]
    relative_rmse: list[float]  # over the spread of that model's predictions
    rmse_at_rows: list[float] | None = None
    precision: str | None = None  # of the C header that its size was chosen for


@dataclass(frozen=True)
class Construction:
    """The function that was built, and the bound on the error that holds under `assumption`."""

    function: str
    bound: float
    assumption: str | None = None


@dataclass(frozen=True)
class TargetUnit:
    """How a target was written, and the range of its values, as `Column` has them for an input."""

    unit: str | None
    low: float
    high: float


@dataclass(frozen=True)
class Facts(Mapping[str, Any]):
    """Each fact is None or empty where it does not apply.

    As a mapping, it gives those that apply in their JSON form:

    >>> facts = Facts(compression=Compression(rmse=[0.1], worst=[0.4], relative_rmse=[0.01]))
    >>> facts.compression.rmse, facts["compression"]["rmse"], list(facts)
    ([0.1], [0.1], ['compression'])
    """

    rows: int | None = None
    effort: str | None = None
    loss: str | float | None = None  # a number is a quantile
    held_out: HeldOut | None = None
    unlike: list[Unlike] = field(default_factory=list)
    recipes: list[RacedRecipe] = field(default_factory=list)
    importance: dict[str, float] = field(default_factory=dict)  # each column's share
    correlated: list[dict[str, int]] = field(default_factory=list)  # columns that move together
    quantiles: list[list[float | None]] = field(default_factory=list)  # per column; None is a gap
    leaks: list[str] = field(default_factory=list)  # columns that alone predict the target
    target: str | None = None  # the name of a classifier's target
    target_units: list[TargetUnit] = field(default_factory=list)
    class_scores: dict[str, ClassScores] = field(default_factory=dict)  # held out, by whose fit
    compression: Compression | None = None
    construction: Construction | None = None

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> "Facts":
        """The reverse of `dict(facts)`. Names that are no field are left out."""
        return _typed(cls, values)

    @cached_property
    def _json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value not in (None, [], {})}

    def __getitem__(self, name: str) -> Any:
        return self._json[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._json)

    def __len__(self) -> int:
        return len(self._json)


def _typed(kind: Any, value: Any) -> Any:
    """A JSON value as the dataclass, the list of them or the optional one that `kind` names."""
    if value is None:
        return None
    if isinstance(kind, UnionType):
        return _typed(get_args(kind)[0], value)
    if get_origin(kind) is list:
        return [_typed(get_args(kind)[0], item) for item in value]
    if get_origin(kind) is dict:
        return {key: _typed(get_args(kind)[1], item) for key, item in value.items()}
    if isinstance(kind, type) and is_dataclass(kind):
        hints, names = get_type_hints(kind), (f.name for f in fields(kind) if f.name in value)
        return kind(**{name: _typed(hints[name], value[name]) for name in names})
    return value
