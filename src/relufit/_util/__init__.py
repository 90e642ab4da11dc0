"""Small helpers that several packages share: wording, safe writes and the style of plots."""
