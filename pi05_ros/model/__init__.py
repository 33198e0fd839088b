"""The π0.5 network and flow matching."""
