"""A 50 Hz ROS timer that does nothing, as the yardstick for jitter. When ended, it prints the times it fired."""

import json
import time

from rclpy.executors import SingleThreadedExecutor

from pi05_ros.nodes import priority
from pi05_ros.nodes.ros import Pi05Node, ros_process

PERIOD_S = 0.02


def main() -> None:
    fired_s: list[float] = []
    with ros_process([]) as ending:
        node, spinner = Pi05Node("bare_timer", "/"), SingleThreadedExecutor()
        node.every(PERIOD_S, lambda: fired_s.append(time.time()))
        spinner.add_node(node)
        priority.run_ahead(priority.EXECUTOR)
        while not ending.is_set():
            spinner.spin_once(timeout_sec=0.1)
    print(json.dumps(fired_s))


if __name__ == "__main__":
    main()
