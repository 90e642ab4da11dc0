"""The two optimisers, and the dense layers that both train."""
