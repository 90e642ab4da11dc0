"""The least-squares problem: its points, its constraints, and its answer for given knots."""
