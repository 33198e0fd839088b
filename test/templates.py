"""For each shipped template, a URDF and a tiny checkpoint that fit it."""

import json
import shutil
from pathlib import Path

import yaml

from pi05_ros.paths import resource

GOLDEN = Path(__file__).parent / "data" / "golden"
PRESETS = {"ur5e": "pi05_base_ur5e", "franka_droid": "pi05_droid"}


def set_up(name, folder, change=str):
    """Returns the robot file, and the model's settings."""
    text = change(resource("config", "templates", f"{name}.yaml").read_text())
    (folder / "robot.yaml").write_text(text)
    fields = yaml.safe_load(text)
    joints = [it for part in fields["parts"].values() for it in part.get("joints", ())]
    names = [it if isinstance(it, str) else it.get("ros_name", it["name"]) for it in joints]
    joint = '<joint name="{}" type="{}"><limit lower="-1" upper="1" velocity="2" effort="9"/></joint>'
    kinds = [
        "prismatic" if ("lift_joint" in it and "shoulder" not in it) or "finger" in it else "revolute" for it in names
    ]
    (folder / "robot.urdf").write_text(f'<robot name="it">{"".join(map(joint.format, names, kinds))}</robot>')

    groups = fields["model"]["actions"]
    dimensions = [name for group in groups for name in group["names"]]
    model = shutil.copytree(GOLDEN / "openpi_jax" / "params", folder / "model" / "params", dirs_exist_ok=True).parent
    asset = {"ur5e": "ur5e", "franka_droid": "droid"}.get(name, "mine")
    (model / "assets" / asset).mkdir(parents=True, exist_ok=True)
    width = len(dimensions)
    ranges = {
        "state": {"q01": [0] * width, "q99": [0.5] * width},
        "actions": {"q01": [0.1] * width, "q99": [0.3] * width},
    }
    (model / "assets" / asset / "norm_stats.json").write_text(json.dumps({"norm_stats": ranges}))
    if name not in PRESETS:
        slots = ("base_0_rgb", "left_wrist_0_rgb", "right_wrist_0_rgb")
        preset = {
            "horizon": 30,
            "cameras": {slot: f"images.{slot}" for slot in slots},
            "state": {"state": dimensions},
            "actions": [{"names": list(group["names"]), "space": group["space"]} for group in groups],
        }
        (folder / "preset.yaml").write_text(yaml.safe_dump(preset))
        fields["model"]["cameras"] = dict(zip(slots, fields["cameras"], strict=True))
        (folder / "robot.yaml").write_text(yaml.safe_dump(fields, sort_keys=False))
    settings = {
        "model": model,
        "preset": PRESETS.get(name, folder / "preset.yaml"),
        "tokenizer": GOLDEN / "tokenizer.model",
    }
    return folder / "robot.yaml", settings
