"""What every process does with rclpy: start-up, signals, clocks, topic names and diagnostics."""

import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription

from pi05_ros.robot.messages import stamp_seconds

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def qos(reliability: str, depth: int) -> QoSProfile:
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy[reliability.upper()])


def with_info(callback: Callable[[Any, dict[str, Any]], None]) -> Callable[..., None]:
    """For a subscription's callback that takes the message's info too. Humble has none, so there it is empty."""
    return callback if hasattr(Subscription, "CallbackType") else lambda message: callback(message, {})


@contextmanager
def ros_process(ros_arguments: Sequence[str], signals: bool = True) -> Iterator[threading.Event]:
    """Starts rclpy, and yields an event that is set when the process is asked to end, if it takes `signals`.

    rclpy's own handlers would close the context before the executor could publish a stop.
    """
    ending = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT) if signals else ():
        signal.signal(number, lambda *_: ending.set())
    os.environ.setdefault("AMENT_PREFIX_PATH", sys.prefix)  # ROS's wheels leave it unset
    rclpy.init(args=["pi05", *ros_arguments], signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield ending
    finally:
        rclpy.try_shutdown()


def to_stamp(seconds: float) -> Time:
    whole, nanoseconds = divmod(max(round(seconds * 1e9), 0), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def input_fields(stamps_s: Mapping[str, float]) -> dict[str, Any]:
    return {"input_names": list(stamps_s), "input_stamps": [to_stamp(stamp_s) for stamp_s in stamps_s.values()]}


def message_class(name: str) -> Any:
    """Of a name such as `std_msgs/msg/Bool`."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), kind)


class Pi05Node(Node):
    """Stamps are in ROS time. Everything inside runs on the steady clock, `time.monotonic`."""

    def __init__(self, name: str, namespace: str = "/pi05", use_sim_time: bool = False) -> None:
        # There are no parameters to set, and every service slows each spin.
        overrides = [Parameter("use_sim_time", value=use_sim_time)]
        super().__init__(name, namespace=namespace, parameter_overrides=overrides, start_parameter_services=False)
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._latest_ns = 0

    def clock_problem(self) -> str:
        return "" if self.get_clock().now().nanoseconds else "use_sim_time is true, but nothing has arrived on /clock"

    def clock_jumped_back(self) -> bool:
        """Whether ROS time is earlier than at the last call."""
        before_ns, self._latest_ns = self._latest_ns, self.get_clock().now().nanoseconds
        return bool(self._latest_ns < before_ns)

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        self.create_timer(period_s, callback, clock=self._steady_clock)

    def stamp(self, steady_s: float | None = None) -> Time:
        """The stamp of a steady time, or of now."""
        now = self.get_clock().now()
        return now.to_msg() if steady_s is None else to_stamp(now.nanoseconds * 1e-9 + steady_s - time.monotonic())

    def steady_time(self, stamp: Time) -> float:
        """The inverse of `stamp`."""
        return float(time.monotonic() + stamp_seconds(stamp) - self.get_clock().now().nanoseconds * 1e-9)

    def reading_times(self, stamp: Time) -> tuple[float, float]:
        """A sensor message's stamp in seconds, and when it was measured, which cannot be later than now."""
        stamp_s, now_s = stamp_seconds(stamp), time.monotonic()
        return stamp_s, min(self.steady_time(stamp), now_s) if stamp_s else now_s

    def report(self, robot: str, health: Callable[[], tuple[str, dict[str, Any]]]) -> None:
        """Publishes `health`, a warning or nothing and some values, on /diagnostics once a second."""
        publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 10)

        def publish() -> None:
            warning, values = health()
            status = DiagnosticStatus(
                level=DiagnosticStatus.WARN if warning else DiagnosticStatus.OK,
                name=f"pi05: {self.get_name()}",
                message=warning or "ok",
                hardware_id=robot,
                values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
            )
            message = DiagnosticArray(status=[status])
            message.header.stamp = self.stamp()
            publisher.publish(message)

        self.every(1.0, publish)
