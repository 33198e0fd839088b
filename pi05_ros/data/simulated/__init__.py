"""Counterparts, from the simulator, of the paper's kinds of data."""
