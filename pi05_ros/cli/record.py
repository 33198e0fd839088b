"""Record a robot, whoever drives it, as a rosbag2. Typed lines or /pi05/mark divide it into episodes."""

import argparse
import io
import os
import signal
import threading
from typing import Any

from pi05_ros.cli.options import add_model
from pi05_ros.errors import Pi05Error
from pi05_ros.nodes.bringup import Settings, adopt, make_plan

_KEYS = {"s": "start", "t": "subtask", "y": "success", "n": "failure"}
_HELP = "type a key and Enter: s [task] starts an episode, t TEXT is a subtask, y ends it well, n badly, q quits"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="DIR", help="a new folder")
    parser.add_argument("--robot", default="sim", help="a YAML file, or a shipped name (default: %(default)s)")
    parser.add_argument("--task", default="", help="for each episode that starts without one")
    add_model(parser)
    parser.add_argument("--use-sim-time", action="store_true", help="take the time from /clock")
    parser.epilog = f"--model only names, for replay, the one that is driving. While it records, {_HELP}."


def run(arguments: argparse.Namespace) -> None:
    from pi05_ros.nodes import recorder

    names = {name: getattr(arguments, name) for name in ("robot", "model", "preset", "tokenizer", "use_sim_time")}
    settings = Settings(record=arguments.out, **names)
    adopt(make_plan(settings, os.environ))

    def read_keys(node: Any) -> None:
        # Unbuffered, since a thread that still holds the buffer's lock would abort the interpreter's exit.
        for line in io.FileIO(0, closefd=False):
            key, _, text = line.decode("utf-8-sig", "replace").strip().partition(" ")
            kind = _KEYS.get(key.lower(), key.lower())
            if kind in ("q", "quit"):
                return os.kill(os.getpid(), signal.SIGTERM)
            try:
                print(node.mark(kind, text or (arguments.task if kind == "start" else "")), flush=True)
            except Pi05Error as refusal:
                print(f"{refusal}; {_HELP}", flush=True)

    def on_ready(node: Any) -> None:
        print(f"recording to {arguments.out}; {_HELP}", flush=True)
        threading.Thread(target=read_keys, args=[node], daemon=True).start()

    recorder.main(settings, [], on_ready)
