"""From a sample to its blend: the race, again with weights where the noise is uneven."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from relufit.training.ensemble.blend import Blend
from relufit.training.ensemble.race import race
from relufit.training.ensemble.reweighting import reweighted
from relufit.training.ensemble.workers import Runner
from relufit.training.policy import Policy
from relufit.training.recipes.base import Entry, Job, best_entry
from relufit.training.recipes.sample import Sample


@dataclass(frozen=True, eq=False)
class Outcome:
    """The entries and their blend, with the sample, as weighted, that they were trained on."""

    sample: Sample
    entries: Sequence[Entry]
    blend: Blend


def contest(sample: Sample, policy: Policy, runner: Runner) -> Outcome:
    def blended(own: Sample, entries: Sequence[Entry]) -> Outcome:
        return Outcome(own, entries, policy.blending.blend(own, entries))

    def raced(own: Sample) -> Outcome:
        run = partial(runner.run, own, share=0.2)
        return blended(own, race(own, policy.recipes, policy.screening, run))

    best, rules = raced(sample), policy.reweighting
    if sample.recurring or not (sample.likelihood.has_noise and rules.rounds):
        return best
    variances = rules.variances(sample, best.blend.held)
    if not rules.promising(variances, None):
        return best
    factors, kept = rules.factors(variances), None
    own = reweighted(sample, factors)
    jobs = _trial(own, best, rules.hopeless)
    for _ in range(rules.rounds):
        members = runner.run(own, jobs, share=0.05)
        held = blended(own, list(map(Entry, (job.recipe for job in jobs), members))).blend.held
        if not rules.helps(sample, factors, best.blend.held, held):
            break
        kept, variances = factors, rules.variances(sample, held)
        if not rules.promising(variances, factors):
            break
        factors = rules.factors(variances)
        own = reweighted(sample, factors)
    # Without a second race, the weights may still choose better shares.
    other = blended(own, best.entries) if kept is None else raced(reweighted(sample, kept))
    if not rules.helps(sample, factors, best.blend.held, other.blend.held):
        return best
    return replace(other, sample=sample) if kept is None else other


def _trial(sample: Sample, outcome: Outcome, hopeless: float) -> list[Job]:
    """The yardstick, and the best recipe that is too cheap to need a probe, if it has a hope."""
    tried = [entry for entry in outcome.entries if entry.recipe.yardstick]
    bagged = [entry for entry in outcome.entries if entry.recipe.member_cost(entry)]
    if cheap := [e for e in bagged if not any(job.brief for job in e.recipe.probe(sample))]:
        leader = best_entry(sample, cheap)
        own, best = sample.row_losses([leader.held, outcome.blend.held], sample.judged_rows).sum(1)
        tried += [leader] * bool(own < hopeless * best)
    return [Job(e.recipe, sample.raced_folds, e.members[0].model.columns) for e in tried]
