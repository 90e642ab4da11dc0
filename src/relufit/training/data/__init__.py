"""A table as the solvers see it: encoded columns, scaled targets, distinct rows and folds."""
