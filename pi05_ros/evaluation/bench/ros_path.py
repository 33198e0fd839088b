"""Times the way from a camera's frame to a chunk over ROS, with the bundled model in shadow mode."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from pi05_ros.evaluation.live import joined, private_plan
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.frame_source import feed_frames
from pi05_ros.paths import resource
from pi05_ros.robot.description import load_robot
from pi05_ros.timing import percentiles_ms


def bench_ros(seconds: int, engine: str, device: str, dtype: str) -> dict[str, Any]:
    plan = private_plan(Settings(shadow=True, engine=engine, device=device, dtype=dtype))
    with joined(replace(plan, processes={name: plan.processes[name] for name in ("executor", "policy")})):
        os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = str(resource("config", "fastdds.xml"))
        delays_s, delivered, diagnostics = feed_frames(load_robot("sim"), seconds)
    network_s = float(diagnostics["network_ms"]) / 1e3
    return {
        "engine": diagnostics["engine"],
        "chunks": len(delays_s),
        "frames_delivered": round(delivered, 4),
        "network_ms": round(1e3 * network_s, 2),
        "frame_to_chunk_ms": percentiles_ms(delays_s),
        "beyond_the_network_ms": percentiles_ms(np.array(delays_s) - network_s),
    }
