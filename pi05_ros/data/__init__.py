"""LeRobot v3 datasets, and demonstrations from the simulator."""
