"""π0.5 as a real-time ROS 2 service."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

# The generated `pi05_ros.msg` may be installed apart from a checkout's source.
__path__ = extend_path(__path__, __name__)

from pi05_ros.errors import Pi05Error
from pi05_ros.robot.observation import Observation

if TYPE_CHECKING:
    from pi05_ros.policy.policy import Continuation, Policy

__all__ = ["Continuation", "Observation", "Pi05Error", "Policy"]


def __getattr__(name: str) -> Any:
    # Imported on first use, since `ros2 launch` runs on a Python that may have only numpy.
    if name in ("Continuation", "Policy"):
        return getattr(import_module("pi05_ros.policy.policy"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
