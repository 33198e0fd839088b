"""The planner: when to infer, and with which words."""
