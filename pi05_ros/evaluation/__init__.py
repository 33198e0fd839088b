"""Rubric runs and benchmarks."""
