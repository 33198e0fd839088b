"""rosbag2 files, with no ROS: writing, reading, and turning them into episodes."""
