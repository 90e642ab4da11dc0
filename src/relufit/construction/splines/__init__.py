"""A smooth function as a spline: its coefficients, its error and its circuit."""
