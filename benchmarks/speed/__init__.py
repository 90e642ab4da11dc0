"""Every feature timed beside a peer or a floor. docs/benchmarks.md holds the table."""
