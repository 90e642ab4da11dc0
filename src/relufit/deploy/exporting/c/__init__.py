"""C headers, in floating point or in integers, and what they cost on a microcontroller."""
