"""What the viewers show, worked out with no ROS."""
