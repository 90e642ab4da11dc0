"""A function as a tree of nodes, each of which wires itself within its share of the error."""
