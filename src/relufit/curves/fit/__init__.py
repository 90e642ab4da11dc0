"""Whole fits: on all the data, under each loss, and with the count of pieces chosen."""
