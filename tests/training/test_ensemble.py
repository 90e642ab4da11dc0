"""The race, the blend, the bag and the calibration, with stand-in recipes of known error."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from relufit.training.data import bases
from relufit.training.data.folds import NO_FOLD
from relufit.training.data.observations import read_observations
from relufit.training.ensemble.bag import Bagging
from relufit.training.ensemble.race import race
from relufit.training.fit import Options, fit_network
from relufit.training.likelihoods import Squared
from relufit.training.policy import Policy
from relufit.training.prepare import prepare
from relufit.training.recipes.base import Job, Recipe, Trained
from relufit.training.recipes.models import Mlp
from relufit.training.recipes.screening import Screening
from relufit.training.solvers.activations import relu
from relufit.training.solvers.result import Stop


@dataclass(frozen=True)
class Constant(Recipe):
    """Predicts `level`, on the standardised scale."""

    level: float = 0.0
    cost: float = 0.0

    def train(self, sample, job, seed):
        zeros = {j: np.zeros((len(sample.encoding.axes[j].masses), 1)) for j in job.columns}
        matrix = np.append(np.zeros(len(zeros)), self.level)[:, None]
        model = Mlp(bases.lookup_from(sample.encoding, zeros), [matrix], relu)
        held = [np.full((len(sample.held_rows(fold)), 1), self.level) for fold in job.folds]
        return [Trained(model, *own, Stop.SOLVED) for own in zip(job.folds, held, strict=True)]

    def member_cost(self, entry):
        return self.cost

    def refit(self, sample, entry, count):
        return [Job(self, (NO_FOLD,), sample.encoding.useful)] * count


class Yardstick(Constant):
    yardstick = True


class Costly(Constant):
    """Goes on from its probe only if that beats the leader."""

    def probe(self, sample):
        return [Job(self, (0,), sample.encoding.useful, brief=True)]

    def advance(self, sample, standings):
        held = [standings.probes[self.name].held, standings.leader.members[0].held]
        if self.name in standings.entries or sample.best(held, sample.held_rows(0)):
            return []
        return [Job(self, (fold,), sample.encoding.useful) for fold in sample.raced_folds[::-1]]


def table(rows):
    rng = np.random.default_rng(0)
    X = rng.random((rows, 2))
    return X, 5 + (0.7 + X[:, 0]) * rng.normal(size=rows)


@pytest.fixture(scope="module")
def noise():
    return prepare(read_observations(*table(500)), Squared(), Policy(), "cpu").sample


def raced(sample, *recipes):
    rounds = []

    def run(jobs):
        rounds.append([job.recipe.name for job in jobs])
        return [job.recipe.train(sample, job, 0) for job in jobs]

    return race(sample, recipes, Screening(), run), rounds


def test_only_a_promising_probe_goes_on_and_its_members_are_filed_by_fold(noise):
    recipes = Costly("good", 0.1), Constant("plain", 1.0), Yardstick("best", 0.0), Costly("bad", 3)
    entries, rounds = raced(noise, *recipes)
    assert rounds == [["good", "plain", "best", "bad"], ["good"] * 5]  # the yardstick did not lead
    assert {entry.recipe.name for entry in entries} == {"good", "plain", "best"}
    assert all([member.fold for member in entry.members] == [0, 1, 2, 3, 4] for entry in entries)


def test_the_bag_shares_its_work_by_share_and_cost(noise):
    recipes = (
        Constant("quick", 0, 1),
        Constant("slow", 0, 2),
        Constant("fixed"),
        Constant("lost", 0, 1),
    )
    entries, _ = raced(noise, *recipes)
    shares, bagging = np.array([[0.4], [0.4], [0.2], [0]]), Bagging(runs=10, members=10)
    jobs = bagging.jobs(noise, entries, shares)
    assert [job.recipe.name for job in jobs] == ["slow"] * 2 + ["quick"] * 4
    bags = bagging.bags(noise, entries, shares, jobs, [j.recipe.train(noise, j, 0) for j in jobs])
    assert [len(bag.members) for bag in bags] == [4, 2, 2]
    np.testing.assert_allclose([sum(bag.weights) for bag in bags], shares[:3])


def test_a_fit_of_stand_ins_blends_them_and_calibrates_on_their_errors():
    X, y = table(23_000)
    policy = Policy((Yardstick("under", -1.0), Constant("over", 0.5), Constant("far", 30.0)))
    policy = policy.varied({"folding.judged_rows": 3000, "reweighting.rounds": 0})
    options = Options(n_jobs=1, policy=policy)
    network = fit_network(X[:3000], y[:3000], None, None, options, lambda share: None).network
    weights = {recipe.name: recipe.weight for recipe in network.facts.recipes}
    assert weights == pytest.approx({"over": 2 / 3, "under": 1 / 3, "far": 0}, abs=0.01)
    assert network.facts.held_out.rmse[0] == pytest.approx(y.std(), rel=0.03)
    # Without the stand-ins' disagreement, an interval is the noise's own.
    cells, centre = X[3000:], network.predict(X[3000:])[:, None]
    typical = network.calibration.typical_error(cells, centre)[:, 0]
    assert np.quantile(abs(typical / (0.7 + cells[:, 0]) - 1), 0.9) < 0.12
    alone = replace(options, policy=replace(policy, recipes=(Yardstick("mean"),)))
    network = fit_network(X[:3000], y[:3000], None, None, alone, lambda share: None).network
    for coverage in (0.5, 0.9):
        low, high = network.predict_interval(cells, coverage)
        assert np.mean((low <= y[3000:]) & (y[3000:] <= high)) == pytest.approx(coverage, abs=0.02)


def test_a_policy_names_what_it_lacks():
    with pytest.raises(ValueError, match=r"nothing at 'nweton\.steps'"):
        Policy().varied({"nweton.steps": 3})
