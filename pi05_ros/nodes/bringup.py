"""From `name:=value` arguments to the processes to start. The launch file and `pi05 up` both use this.

It needs only the standard library, because `ros2 launch` runs on the system's Python.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from pi05_ros.engines import ENGINES, PRECISIONS
from pi05_ros.errors import Pi05Error
from pi05_ros.robot import SIMULATED
from pi05_ros.scenes import FACINGS, FIRST_EVALUATION_HOME, TASKS, Scene

# The simulator may be writing its video, and the recorder its backlog.
SHUTDOWN_S = dict.fromkeys(("executor", "guard", "policy", "viewer"), 10.0) | {"simulator": 300.0, "recorder": 60.0}
VIEWERS = ("none", "rviz", "rerun")
CHUNKINGS = ("auto", "guided", "jacobian", "pinned", "naive", "synchronous")
_FLAGS = {"true": True, "on": True, "yes": True, "1": True, "false": False, "off": False, "no": False, "0": False}
# Each of these could carry a simulated robot's traffic off this machine.
_DISCOVERY_SETTINGS = (
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
)
_MAX_ARGUMENT_CHARACTERS = 4096
_VIDEO_SUFFIXES = (".mp4", ".gif")


def _argument(default: Any, meaning: str) -> Any:
    return field(default=default, metadata={"meaning": meaning})


@dataclass(frozen=True)
class Settings:
    prompt: str = _argument("", "the task; without one, wait for /pi05/prompt")
    robot: str = _argument("sim", "a YAML file or a shipped name; sim and sim19 start the simulator")
    model: str = _argument("", "a folder, a Hugging Face id or a ws:// address; without one, the bundled model")
    preset: str = _argument("", "what an openpi checkpoint does not record: pi05_droid and so on, or a YAML file")
    tokenizer: str = _argument("", "a file or a Hugging Face id, if the checkpoint has none")
    engine: str = _argument("auto", ", ".join(ENGINES))
    device: str = _argument("auto", "auto, cpu, cuda or cuda:N")
    dtype: str = _argument("auto", ", ".join(PRECISIONS))
    high_level: str = _argument("auto", "true decodes subtasks, false passes the prompt on, auto follows the model")
    chunking: str = _argument("auto", f"how one chunk follows another: {', '.join(CHUNKINGS)}")
    use_sim_time: bool = _argument(False, "take stamps from /clock, for a simulator of your own")
    seed: int = _argument(FIRST_EVALUATION_HOME, "which simulated home")
    scene: str = _argument("clean_kitchen", f"the task that the simulator sets up and scores: {', '.join(TASKS)}")
    facing: str = _argument(Scene.facing, f"how the simulated robot starts: {', '.join(FACINGS)}")
    shadows: bool = _argument(False, "draw shadows in the simulator")
    shadow: bool = _argument(False, "plan, but command nothing")
    exit_when_done: bool = _argument(False, "quit at the task's end")
    viewer: str = _argument("none", ", ".join(VIEWERS))
    record: str = _argument("", "a new folder, to write a bag in")
    video: str = _argument("", "a .mp4 or .gif file that the simulator writes when it quits")
    report: str = _argument("", "a JSON file of score and timing that the simulator writes when it quits")

    @classmethod
    def parse(cls, arguments: Mapping[str, str]) -> "Settings":
        defaults = asdict(cls())
        values: dict[str, Any] = {}
        for name, text in arguments.items():
            if name not in defaults:
                raise Pi05Error(f"the argument {name!r} is not one of: {', '.join(defaults)}")
            if len(text) > _MAX_ARGUMENT_CHARACTERS:
                raise Pi05Error(f"{name} has {len(text)} characters, but the limit is {_MAX_ARGUMENT_CHARACTERS}")
            if isinstance(defaults[name], bool):
                values[name] = _flag(name, text)
            elif isinstance(defaults[name], int):
                if not text.isdecimal():
                    raise Pi05Error(f"{name} must be a whole number of 0 or more, not {text!r}")
                values[name] = int(text)
            elif name == "high_level" and text != "auto":
                values[name] = str(_flag(name, text)).lower()
            else:
                values[name] = text
        values["viewer"] = values.get("viewer") or "none"
        settings = cls(**values)
        for name, choices in (("chunking", CHUNKINGS), ("viewer", VIEWERS), ("scene", TASKS), ("facing", FACINGS)):
            if getattr(settings, name) not in choices:
                raise Pi05Error(f"{name} {getattr(settings, name)!r} is not one of: {', '.join(choices)}")
        if settings.simulated and settings.use_sim_time:
            raise Pi05Error("use_sim_time is true, but the bundled simulator runs on wall time and publishes no /clock")
        if settings.video and not settings.video.endswith(_VIDEO_SUFFIXES):
            raise Pi05Error(f"the video {settings.video} must end in {' or '.join(_VIDEO_SUFFIXES)}")
        if not settings.simulated and (settings.video or settings.report):
            raise Pi05Error(f"video and report come from the simulator, which runs for: {', '.join(SIMULATED)}")
        return settings

    @classmethod
    def documented(cls) -> list[tuple[str, str, str]]:
        """Each argument's name, default as typed, and meaning."""
        return [(entry.name, str(entry.default).lower(), entry.metadata["meaning"]) for entry in fields(cls)]

    @property
    def simulated(self) -> bool:
        return self.robot in SIMULATED


def _flag(name: str, text: str) -> bool:
    if text.lower() not in _FLAGS:
        raise Pi05Error(f"{name} must be true or false, not {text!r}")
    return _FLAGS[text.lower()]


@dataclass(frozen=True)
class Plan:
    """`pi05` command lines. `preflight` must succeed first, and when any of `processes` ends, all must."""

    preflight: list[str]
    processes: dict[str, list[str]]
    environment: dict[str, str]


def make_plan(settings: Settings, environment: Mapping[str, str]) -> Plan:
    environment = dict(environment)
    names = ["executor", "guard", "policy"]
    if settings.simulated:
        names.append("simulator")
        environment = {key: value for key, value in environment.items() if key not in _DISCOVERY_SETTINGS}
        environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    names += ["viewer"] * (settings.viewer != "none") + ["recorder"] * bool(settings.record)
    environment.setdefault("RCUTILS_CONSOLE_OUTPUT_FORMAT", "{name}: {message}")
    environment.setdefault("OPENBLAS_NUM_THREADS", "1")
    # As JSON rather than ROS parameters, whose YAML would turn a prompt such as "no" into something else.
    encoded = json.dumps(asdict(settings))
    return Plan(["node", "preflight", encoded], {name: ["node", name, encoded] for name in names}, environment)


def adopt(plan: Plan) -> None:
    """Puts this process on the plan's ROS domain. Call it before rclpy starts."""
    os.environ.clear()
    os.environ.update(plan.environment)
