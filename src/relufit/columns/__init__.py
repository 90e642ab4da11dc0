"""A table's columns: their kinds, and how their values become the inputs of a network."""
