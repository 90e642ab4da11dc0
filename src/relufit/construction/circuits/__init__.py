"""Networks written neuron by neuron: folds, squares, products and table look-ups."""
