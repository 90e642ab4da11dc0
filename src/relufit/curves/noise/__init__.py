"""The noise round a fit, estimated from its residuals: its variance, and its correlation."""
