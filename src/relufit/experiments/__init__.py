"""Design studies: which runs first, which next, which inputs matter, and what trades off."""
