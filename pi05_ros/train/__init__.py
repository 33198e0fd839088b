"""Training from LeRobot datasets."""
