"""What the data say about a fit: errors, intervals and tests."""
