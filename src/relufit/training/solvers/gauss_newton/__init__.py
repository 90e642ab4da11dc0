"""Levenberg-Marquardt on all weights, with penalties set by the evidence."""
