"""What each effort runs. Everything here depends on the table's size and on nothing else."""

import math
import os
from dataclasses import dataclass, replace

from relufit.training import gauss_newton
from relufit.training.embedding import EmbeddingShape
from relufit.training.minibatch import Settings
from relufit.training.minibatch_recipe import MinibatchRecipe
from relufit.training.newton_recipe import NewtonRecipe

K = lambda n, d: float(os.environ.get(n, d))


@dataclass(frozen=True)
class Effort:
    """`judged_rows` held-out rows decide the race; `members` more are then trained on all rows."""

    recipes: tuple[str, ...]
    length: float
    judged_rows: int
    members: int
    newton_steps: int
    newton_work: float


EFFORTS = {
    "fast": Effort(("sharp",), 0.8, 200, 1, 24, 1.5e9),
    "default": Effort(("sharp", "smooth", "noisy"), 0.8, 800, 10, 40, 5e9),
    "best": Effort(("sharp", "smooth", "noisy"), 2.0, 3000, 24, 80, 1e10),
}

_BASE = Settings(steps=0, batch=0, rate=0.02, decay=0.05)
RECIPES = {
    recipe.name: recipe
    for recipe in (
        MinibatchRecipe("sharp", (63, 63, 31), EmbeddingShape(96, 6, 2, 0.03, 1.5), _BASE),
        MinibatchRecipe(
            "smooth",
            (63, 63, 31),
            EmbeddingShape(16, 3, 0.4),
            replace(_BASE, activation="silu", rate=0.025),
        ),
        MinibatchRecipe(
            "noisy",
            (95, 63, 31),
            EmbeddingShape(96, 4, 2.5, 0.02, 0.3),
            replace(_BASE, jitter=0.18),
        ),
        MinibatchRecipe(
            "remembering",
            (95, 63, 31),
            EmbeddingShape(96, 6, 2, 0.0, 2),
            _BASE,
            early_stopping=False,
        ),
    )
}

EPOCHS = 25
FULL_EPOCHS_UP_TO = 50_000  # rows; beyond, the work grows as the square root of the rows
MOST_CHANNELS = 160
NEWTON_OUTPUTS = 6


@dataclass(frozen=True)
class Plan:
    """The first `raced` of `folds` folds judge the race."""

    folds: int
    raced: int
    minibatch: tuple[MinibatchRecipe, ...]
    newton: NewtonRecipe | None
    members: int

    def narrowed(self, recipe: MinibatchRecipe, columns: int) -> MinibatchRecipe:
        """The recipe with the room that fewer columns leave."""
        shape = _shape_for(RECIPES[recipe.name].shape, columns)
        return replace(recipe, name=f"{recipe.name} on few", shape=shape)


def _shape_for(shape: EmbeddingShape, columns: int) -> EmbeddingShape:
    channels = max(min(shape.channels, MOST_CHANNELS // columns), 1)
    return replace(shape, channels=channels, pieces=min(shape.pieces, max(8000 // columns, 4)))


def plan_for(
    effort: Effort, rows: int, columns: int, outputs: int, monotone: bool, repeats: bool
) -> Plan:
    folds = min(5 if rows < 2000 else max(10, rows // 5000), rows)
    raced = min(math.ceil(effort.judged_rows * folds / rows), folds)
    batch = 2 ** round(math.log2(min(max(2.5 * math.sqrt(rows), 16), 512)))
    passed = EPOCHS * min(rows, math.sqrt(rows * FULL_EPOCHS_UP_TO))
    steps = round(effort.length * max(passed / batch, min(600, 60 + 1.5 * rows)))
    recipes = []
    for recipe in map(RECIPES.__getitem__, effort.recipes + ("remembering",) * repeats):
        settings = replace(recipe.settings, steps=steps, batch=batch)
        if monotone:  # SiLU dips, so it is not monotone
            settings = replace(settings, activation="relu")
        shape = _shape_for(recipe.shape, columns)
        recipes.append(replace(recipe, shape=shape, settings=settings))
    width = 20 if rows * outputs < 500 else 12
    newton = NewtonRecipe(
        "newton", (width,) * 3, 20, effort.newton_steps, effort.newton_work, gauss_newton.Settings()
    )
    usable = outputs <= NEWTON_OUTPUTS and not monotone
    return Plan(folds, raced, tuple(recipes), newton if usable else None, effort.members)
