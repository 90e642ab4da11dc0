"""The values at the centre, Network and Polyline, and the model file. No solver lives here."""
