"""The families of checkpoint. Each reader gives a `Checkpoint` with that family's own preprocessing."""
