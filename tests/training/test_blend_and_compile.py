from itertools import product

import numpy as np
import pytest

from relufit.columns.columns import Columns
from relufit.network.input_stage import PolylineInputs
from relufit.network.member import Member
from relufit.network.network import Network
from relufit.training.data.encoding import Rows
from relufit.training.ensemble.blend import Blending
from relufit.training.finish.compile import compile_members
from relufit.training.likelihoods import Squared
from relufit.training.recipes.base import Job
from relufit.training.recipes.newton import NewtonRecipe


def test_blend_is_as_good_as_a_search_of_the_simplex():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(5000, 1))
    errors = np.array([shared + size * rng.normal(size=(5000, 1)) for size in (0.5, 0.8, 9)])
    shares = Blending().shares(errors, Rows(shared, 0 * shared, np.ones(5000)), Squared())[:, 0]
    grid = [(a, b, 1 - a - b) for a, b in product(np.linspace(0, 1, 51), repeat=2) if a + b <= 1]
    least = np.mean((np.array(grid) @ errors[..., 0]) ** 2, axis=1).min()
    assert np.mean((shares @ errors[..., 0]) ** 2) <= 1.002 * least
    assert shares[2] == 0 and shares.sum() == pytest.approx(1)


def test_polyline_units_keep_to_the_tolerance(sample):
    recipe = NewtonRecipe("newton", steps=12, hidden=(8, 8), pieces=8)
    trained = recipe.train(sample, Job(recipe, (0,), (0, 1, 2)), seed=0)[0].model
    encoding, positions = sample.encoding, sample.rows.inputs
    smooth = trained.predict(encoding.knots, positions)
    channels, widths = trained.channels(encoding.knots, positions), []
    for tolerance in (1e-4, 1e-6, 1e-8):
        arguments = [np.ones(2)], encoding.knots, positions, np.full(2, tolerance)
        (member,) = compile_members([trained], *arguments)
        compiled = Network((Member(member.layers),), Columns.bare(channels.shape[1]))
        assert tolerance / 30 < np.mean((compiled.evaluate(channels) - smooth) ** 2) < 2 * tolerance
        widths.append(
            Network((member,), encoding.columns, PolylineInputs(encoding.knots)).widths[1]
        )
    assert widths == sorted(set(widths))
