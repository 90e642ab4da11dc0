"""Networks built from a formula, with no training and with a bound on their error."""
