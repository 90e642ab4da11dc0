"""Lookup tables: polylines that follow a known function within a worst error."""
