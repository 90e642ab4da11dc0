"""Test functions and experiments on rates of convergence."""
