"""Every feature timed beside a peer or a floor. docs/speed.md holds the table."""
