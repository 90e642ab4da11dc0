"""The race between recipes, the blend of its winners, and their bags of members."""
