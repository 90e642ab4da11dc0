"""From a sample to its blend: the race, again with weights where the noise is uneven."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from relufit.training.ensemble.blend import Blend
from relufit.training.ensemble.race import best_entry, race
from relufit.training.ensemble.reweighting import reweighted
from relufit.training.ensemble.workers import Runner
from relufit.training.policy import Policy
from relufit.training.recipes.base import Entry, Job
from relufit.training.recipes.sample import Sample


@dataclass(frozen=True, eq=False)
class Outcome:
    """The entries and their blend, with the sample, as weighted, that they were trained on."""

    sample: Sample
    entries: Sequence[Entry]
    blend: Blend


def contest(sample: Sample, policy: Policy, runner: Runner, together: bool) -> Outcome:
    """With `together`, all outputs get the same shares."""

    def raced(own: Sample) -> Outcome:
        entries = race(own, policy.recipes, policy.screening, partial(runner.run, own, share=0.2))
        return Outcome(own, entries, policy.blending.blend(own, entries, together))

    plain, rules, kept = raced(sample), policy.reweighting, None
    if sample.recurring or not sample.likelihood.has_noise:
        return plain
    # The trial: the yardstick, and the best of the recipes whose members are cheap enough to bag.
    cheap = [entry for entry in plain.entries if entry.recipe.member_cost(entry)]
    tried = [entry for entry in plain.entries if entry.recipe.yardstick]
    tried += [best_entry(sample, cheap)] if cheap else []
    jobs = [Job(e.recipe, sample.raced_folds, e.members[0].model.columns) for e in tried]
    held, before = plain.blend.held, policy.blending.blend(sample, tried, together).held
    for _ in range(rules.rounds):
        variances = rules.variances(sample, held)
        if not rules.promising(variances, kept):
            break
        factors = rules.factors(variances)
        own = reweighted(sample, factors)
        entries = list(map(Entry, (job.recipe for job in jobs), runner.run(own, jobs, share=0.05)))
        held = policy.blending.blend(own, entries, together).held
        if not rules.helps(sample, factors, before, held):
            break
        kept = factors
    if kept is None:
        return plain
    again = raced(reweighted(sample, kept))
    return again if rules.helps(sample, kept, plain.blend.held, again.blend.held) else plain
