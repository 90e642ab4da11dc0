"""Taking a network elsewhere: compress it, export it, optimise over it."""
