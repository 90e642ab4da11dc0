"""The search for the best knots of one problem."""
