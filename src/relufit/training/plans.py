"""What each effort runs. Everything here depends on the table's size and on nothing else."""

import math
from dataclasses import dataclass, replace

from relufit.training import gauss_newton
from relufit.training.embedding import EmbeddingShape
from relufit.training.minibatch import Settings
from relufit.training.minibatch_recipe import MinibatchRecipe
from relufit.training.newton_recipe import NewtonRecipe
from relufit.training.soap import MOST_ROTATED
from relufit.training.trained import Sample


@dataclass(frozen=True)
class Effort:
    """`judged_rows` held-out rows decide the race, whose runs last `epochs`.

    A small table needs a number of steps instead, which `length` multiplies.
    After the race, as much work as `runs` more such runs is shared among the winners. The race's
    own members then fill the bags up to about `members`, since each one slows every prediction.
    """

    recipes: tuple[str, ...]
    epochs: float
    length: float
    judged_rows: int
    runs: float
    members: int
    newton_steps: int
    newton_work: float


EFFORTS = {
    "fast": Effort(("sharp",), 10, 0.7, 200, 2.5, 6, 24, 1.5e9),
    "default": Effort(("noisy", "sharp", "smooth"), 20, 0.8, 700, 8, 12, 40, 5e9),
    "best": Effort(("noisy", "sharp", "smooth"), 38, 1.5, 3000, 25, 30, 80, 1e10),
}

# Each width is one short of a round number, which the constant unit then fills.
_BASE = Settings(steps=0, batch=0, rate=0.02, decay=0.05)
_SMOOTH = replace(_BASE, activation="silu", rate=0.025)
RECIPES = {
    recipe.name: recipe
    for recipe in (
        MinibatchRecipe("sharp", (63, 63, 31), EmbeddingShape(96, 6, 2.0, 0.03, 1.5), _BASE),
        MinibatchRecipe("smooth", (63, 63, 31), EmbeddingShape(16, 3, 0.4), _SMOOTH),
        MinibatchRecipe(
            "noisy",
            (95, 63, 31),
            EmbeddingShape(96, 4, 2.5, 0.02, 0.3),
            replace(_BASE, jitter=0.18),
        ),
        MinibatchRecipe(
            "remembering",
            (95, 63, 31),
            EmbeddingShape(96, 6, 2.0, 0.0, 2.0),
            _BASE,
            early_stopping=False,
        ),
    )
}

FULL_EPOCHS_UP_TO = 50_000  # rows; beyond, the work grows as the square root of the rows
MOST_CHANNELS = 160
MOST_RAMPS = 8000
NEWTON_OUTPUTS = 6
JUDGED_GROUPS = 30  # a group is one observation of how groups differ, however many rows it has
BATCHED_BELOW = 4000  # rows; on a smaller table, members share a step to spread its overhead
GPU_REFRESH = 100  # steps; eigendecompositions are what a GPU is slowest at


@dataclass(frozen=True)
class Plan:
    """The first `raced` of `folds` folds judge the race. Up to `together` members share a step."""

    folds: int
    raced: int
    minibatch: tuple[MinibatchRecipe, ...]
    newton: NewtonRecipe | None
    runs: float
    members: int
    together: int


def plan_for(effort: Effort, sample: Sample, repeats: bool, groups: int | None = None) -> Plan:
    """`repeats` says that some rows are chance repeats of others."""
    (rows, outputs), on_gpu = sample.rows.targets.shape, sample.device.startswith("cuda")
    folds = min(5 if rows < 2000 else max(10, rows // 5000), rows)
    raced = min(math.ceil(effort.judged_rows * folds / rows), folds)
    if groups is not None and groups * raced < JUDGED_GROUPS * folds:
        folds = min(folds, 5)
        raced = min(
            math.ceil(folds * max(JUDGED_GROUPS / groups, effort.judged_rows / rows)), folds
        )
    batch = 2 ** round(math.log2(min(max(2.5 * math.sqrt(rows), 16), 512)))
    passed = effort.epochs * min(rows, math.sqrt(rows * FULL_EPOCHS_UP_TO))
    steps = max(passed / batch, effort.length * min(600, 60 + 1.5 * rows)) * min(outputs**0.25, 2)
    recipes = []
    for name in effort.recipes + ("remembering",) * repeats:
        recipe = RECIPES[name]
        settings = replace(recipe.settings, steps=round(steps), batch=batch)
        if sample.directions:  # SiLU dips, so it is not monotone
            settings = replace(settings, activation="relu")
        if on_gpu:
            settings = replace(settings, refresh=GPU_REFRESH)
        least = min(32 * math.ceil(outputs / 10), 256) - 1  # outputs need units of their own
        recipe = replace(
            recipe, hidden=tuple(max(n, least) for n in recipe.hidden), settings=settings
        )
        recipes.append(for_columns(recipe, len(sample.encoding.useful)))
    newton = None
    if outputs <= NEWTON_OUTPUTS and not sample.directions:
        hidden = (20 if rows * outputs < 500 else 12,) * 3
        sizes = hidden, 20, effort.newton_steps, effort.newton_work * min(max(rows / 8000, 1), 3)
        newton = NewtonRecipe("newton", *sizes, gauss_newton.Settings())
    runs, together = effort.runs, 3 if rows < BATCHED_BELOW else 1
    if on_gpu:  # members that share a step are nearly free there
        runs, together = 2 * runs, 64
    return Plan(folds, raced, tuple(recipes), newton, runs, effort.members, together)


def for_columns(recipe: MinibatchRecipe, columns: int) -> MinibatchRecipe:
    """The recipe with the room that this many columns leave."""
    shape = RECIPES[recipe.name].shape
    channels = max(min(shape.channels, MOST_CHANNELS // columns), 1)
    shape = replace(
        shape, channels=channels, pieces=min(shape.pieces, max(MOST_RAMPS // columns, 4))
    )
    # Among hundreds of columns most are idle, and only a pull to zero keeps their noise out.
    sparsity = 0.2 if columns >= MOST_ROTATED else 0.0
    return replace(recipe, shape=shape, settings=replace(recipe.settings, sparsity=sparsity))
