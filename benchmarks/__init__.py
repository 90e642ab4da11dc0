"""Benchmarks of relufit beside its peers. Run each as `python -m benchmarks.<name>`."""
