"""The ways of training that the race compares. `base.Recipe` is their interface."""
