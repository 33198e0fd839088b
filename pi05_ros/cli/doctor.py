"""Check a robot file and a checkpoint against each other and against the live graph. It commands nothing."""

import argparse
import os

from pi05_ros.cli.options import add_model, at_least
from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.bringup import Settings, adopt, make_plan
from pi05_ros.nodes.install import check_install


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--robot", default="sim", help="a YAML file, or a shipped name (default: %(default)s)")
    add_model(parser)
    parser.add_argument("--seconds", type=at_least(1), default=3, help="how long to listen (default: %(default)s)")
    parser.add_argument("--use-sim-time", action="store_true", help="read stamps against /clock")


def run(arguments: argparse.Namespace) -> None:
    check_install()

    from pi05_ros.nodes.doctor import Finding, examine
    from pi05_ros.policy.sources import open_model
    from pi05_ros.robot.description import load_robot
    from pi05_ros.runtime.binding import Binding

    robot, binding, findings = load_robot(arguments.robot), None, []
    try:
        spec = open_model(arguments.model, arguments.preset, arguments.tokenizer, robot=robot.name).spec
        binding = Binding(spec, robot)
        findings.append(Finding("ok", f"the model fits {robot.name}: {spec.horizon} steps at {binding.rate_hz:g} Hz"))
        if narrow := spec.narrow_warning():
            findings.append(Finding("warning", f"{narrow}; keep them where they were in training"))
    except Pi05Error as problem:
        findings.append(Finding("error", str(problem)))
    if "hardware_stop" not in robot.switches:
        findings.append(
            Finding("warning", "no hardware stop will be heard; if there is a topic, name it under stops.hardware_stop")
        )
    adopt(make_plan(Settings(robot=arguments.robot), os.environ))
    findings += examine(robot, binding, arguments.seconds, arguments.use_sim_time)
    for level in ("ok", "warning", "error"):
        print(*(f"{level:8}{it.text}\n" for it in findings if it.level == level), sep="", end="", flush=True)
    if errors := sum(it.level == "error" for it in findings):
        raise Pi05Error(f"{errors} to mend")
