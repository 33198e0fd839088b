"""Robot descriptions, observations, limits and the executor. No torch, no ROS."""

SIMULATED = ("sim", "sim19")
