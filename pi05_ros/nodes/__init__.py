"""Thin rclpy wrappers and the bring-up plan."""
