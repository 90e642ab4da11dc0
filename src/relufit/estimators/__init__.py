"""The scikit-learn faces: they validate, delegate and store."""
