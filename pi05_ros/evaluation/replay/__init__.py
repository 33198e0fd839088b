"""Runs a policy on a bag: offline against what it recorded, or through the live nodes."""
