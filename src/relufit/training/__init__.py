"""From a table to a Network: encoding, the two solvers, racing, blending and compiling."""
