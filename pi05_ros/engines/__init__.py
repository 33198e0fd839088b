"""Ways to run the network fast."""
