"""What a fit minimises. A new likelihood is one file here, and one entry in LIKELIHOODS."""

from numbers import Real
from typing import Any

from relufit.training.likelihoods.base import Likelihood
from relufit.training.likelihoods.huber import Huber
from relufit.training.likelihoods.poisson import Poisson
from relufit.training.likelihoods.quantile import Quantile
from relufit.training.likelihoods.squared import Squared

__all__ = ["LIKELIHOODS", "Likelihood", "Squared", "likelihood_named"]

LIKELIHOODS: dict[str, Likelihood] = {
    "squared": Squared(),
    "huber": Huber(),
    "absolute": Quantile(0.5),
    "poisson": Poisson(),
}


def likelihood_named(loss: Any) -> Likelihood:
    """From a user's `loss`: a name, or a quantile. An estimator may give the likelihood."""
    if isinstance(loss, Likelihood):
        return loss
    if isinstance(loss, Real) and 0 < float(loss) < 1:
        return Quantile(float(loss))
    if isinstance(loss, str) and loss in LIKELIHOODS:
        return LIKELIHOODS[loss]
    names = ", ".join(f'"{name}"' for name in LIKELIHOODS)
    raise ValueError(f"loss must be {names}, or a quantile between 0 and 1; got {loss!r}.")
