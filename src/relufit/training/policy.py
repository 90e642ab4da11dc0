"""Policy: every choice that a fit makes, as one frozen value. An effort is one such value.

Each part is a dataclass beside the code that reads it, where its fields are explained. Nothing here
depends on which table is being fitted, beyond its size and its held-out errors.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from relufit.training.data.components import Reducing
from relufit.training.data.folds import Folding
from relufit.training.ensemble.bag import Bagging
from relufit.training.ensemble.blend import Blending
from relufit.training.ensemble.recall import Recalling
from relufit.training.ensemble.reweighting import Reweighting
from relufit.training.finish.assemble import Assembling
from relufit.training.finish.calibrate import Calibrating
from relufit.training.likelihoods import Likelihood
from relufit.training.likelihoods.classes import Classes
from relufit.training.likelihoods.poisson import Poisson
from relufit.training.recipes.base import Recipe
from relufit.training.recipes.kriging import KrigingRecipe
from relufit.training.recipes.linear import LinearRecipe
from relufit.training.recipes.log_link import LogLinkRecipe
from relufit.training.recipes.metric import MetricRecipe
from relufit.training.recipes.minibatch import MinibatchRecipe
from relufit.training.recipes.newton import NewtonRecipe
from relufit.training.recipes.projection import ProjectionRecipe
from relufit.training.recipes.screening import Screening
from relufit.training.solvers.activations import silu
from relufit.training.solvers.minibatch.embedding import EmbeddingShape
from relufit.training.solvers.minibatch.trainer import Settings
from relufit.training.unlike.rehearsal import Rehearsing
from relufit.training.unlike.widening import Widening

# Each width is one short of a round number, which the constant unit then fills.
_NARROW, _WIDE = (63, 63, 31), (95, 63, 31)
RECIPES: tuple[Recipe, ...] = (
    LinearRecipe("linear"),
    MinibatchRecipe("noisy", _WIDE, EmbeddingShape(96, 4, 2.5, 0.02, 0.3), Settings(jitter=0.18)),
    MinibatchRecipe("sharp", _NARROW, EmbeddingShape(96, 6, 2.0, 0.03, 1.5), Settings()),
    MinibatchRecipe(
        "smooth", _NARROW, EmbeddingShape(16, 3, 0.4), Settings(rate=0.025, activation=silu)
    ),
    MinibatchRecipe(
        "remembering",
        _WIDE,
        EmbeddingShape(96, 6, 2.0, 0.0, 2.0),
        Settings(),
        checks=(1.0,),
        remembers=True,
    ),
    NewtonRecipe("newton"),
    ProjectionRecipe("projections"),
    LogLinkRecipe("log link"),
    KrigingRecipe("kriging"),
    MetricRecipe(
        "metric kernel",
        MinibatchRecipe(
            "student", _WIDE, EmbeddingShape(96, 6, 2.0, 0.0, 1.5), Settings(rate=0.014)
        ),
    ),
)


@dataclass(frozen=True)
class Policy:
    recipes: tuple[Recipe, ...] = RECIPES
    folding: Folding = field(default_factory=Folding)
    reducing: Reducing = field(default_factory=Reducing)
    screening: Screening = field(default_factory=Screening)
    blending: Blending = field(default_factory=Blending)
    reweighting: Reweighting = field(default_factory=Reweighting)
    recalling: Recalling = field(default_factory=Recalling)
    bagging: Bagging = field(default_factory=Bagging)
    rehearsing: Rehearsing = field(default_factory=Rehearsing)
    assembling: Assembling = field(default_factory=Assembling)
    calibrating: Calibrating = field(default_factory=Calibrating)
    widening: Widening = field(default_factory=Widening)

    def varied(self, changes: Mapping[str, Any]) -> "Policy":
        """With other values at dotted paths, which start at a part or at a recipe's name.

        `*` stands for every recipe that has the field, and None takes a recipe out.

        >>> policy = Policy().varied({"bagging.runs": 2, "*.epochs": 5, "newton": None})
        >>> policy.bagging.runs, policy.recipes[1].epochs
        (2, 5)
        """
        policy = self
        for path, value in changes.items():
            head, *rest = path.split(".")
            if hasattr(policy, head):
                policy = _changed(policy, [head, *rest], value)
                continue
            meant = [
                recipe
                for recipe in policy.recipes
                if recipe.name == head or (head == "*" and hasattr(recipe, rest[0]))
            ]
            if not meant:
                raise ValueError(f"The policy has nothing at {path!r}.")
            recipes = (_changed(r, rest, value) if r in meant else r for r in policy.recipes)
            policy = replace(policy, recipes=tuple(filter(None, recipes)))
        return policy


def _changed(part: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    return replace(part, **{path[0]: _changed(getattr(part, path[0]), path[1:], value)})


EFFORTS = {
    "fast": Policy().varied(
        {
            "noisy": None,
            "smooth": None,
            "kriging": None,
            "metric kernel": None,
            "projections": None,
            "*.epochs": 10,
            "*.length": 0.7,
            "newton.steps": 24,
            "newton.work": 1.5e9,
            "folding.judged_rows": 200,
            "bagging": Bagging(runs=2.5, members=6),
            "rehearsing.work": 0.4,
        }
    ),
    "default": Policy(),
    "best": Policy().varied(
        {
            "*.epochs": 38,
            "*.length": 1.5,
            "newton.steps": 80,
            "newton.work": 1e10,
            "metric kernel.runs": 3.0,
            "metric kernel.longest": 25.0,
            "metric kernel.steps": 80,
            "metric kernel.most_growth": 4.0,
            "folding.judged_rows": 3000,
            "bagging": Bagging(runs=25, members=30),
        }
    ),
}

# A class tells far less about a row than a number does, so these members are shallower, and held
# back more. Their polylines start out rough and learn slowly, and so act as random features.
_ROUGH = EmbeddingShape(32, 8, 0.3, 0.0, 2.0)
_FOR_CLASSES = Policy(
    (
        LinearRecipe("linear", ridges=(0.001, 0.02, 0.1, 0.4, 2.0)),
        MinibatchRecipe(
            "shallow",
            (127,),
            replace(_ROUGH, pieces=12, level_spread=0.8),
            Settings(jitter=0.2, decay=0.3),
        ),
        MinibatchRecipe("damped", (127,), _ROUGH, Settings(jitter=0.2, decay=1.0)),
        MinibatchRecipe(
            "smooth", (63, 63), EmbeddingShape(16, 3, 0.4), Settings(jitter=0.2, decay=1.0)
        ),
        *(recipe for recipe in RECIPES if recipe.name in ("sharp", "remembering")),
    ),
    blending=Blending(evenness=20),
).varied({"*.doubt": 0.3, "remembering.settings.decay": 1.0})
CLASS_EFFORTS = {
    "fast": _FOR_CLASSES.varied(
        {
            "damped": None,
            "smooth": None,
            "*.epochs": 10,
            "*.length": 0.7,
            "folding.judged_rows": 400,
            "bagging": Bagging(runs=2.5, members=6),
            "rehearsing.work": 0.4,
        }
    ),
    "default": _FOR_CLASSES.varied({"folding.judged_rows": 1200}),
    "best": _FOR_CLASSES.varied(
        {
            "*.epochs": 38,
            "*.length": 1.5,
            "folding.judged_rows": 5000,
            "bagging": Bagging(runs=25, members=30),
        }
    ),
}


def policy_for(effort: str, likelihood: Likelihood) -> Policy:
    """Small counts tell as little as classes, and large ones as much as numbers, so both race."""
    usual, for_classes = EFFORTS[effort], CLASS_EFFORTS[effort]
    if isinstance(likelihood, Poisson):
        recipes = [r for r in for_classes.recipes if r.name in ("linear", "shallow", "damped")]
        recipes += [
            r for r in usual.recipes if r.name in ("sharp", "smooth", "remembering", "newton")
        ]
        return replace(usual, recipes=tuple(recipes))
    return for_classes if isinstance(likelihood, Classes) else usual
