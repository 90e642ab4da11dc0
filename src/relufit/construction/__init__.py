"""Networks built from a formula, with no training and with a bound on their error."""

from relufit.construction.from_function import construct
from relufit.construction.polynomials import polynomial_network, product_network, square_network
from relufit.construction.result import Construction

__all__ = ["Construction", "construct", "polynomial_network", "product_network", "square_network"]
