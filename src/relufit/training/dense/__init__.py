"""Training one plain network of a given size, for `compress` and `LeastSquaresNet`."""
