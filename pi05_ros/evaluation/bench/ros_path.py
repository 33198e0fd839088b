"""Times the way from a camera's frame to a chunk over ROS, with the bundled model in shadow mode."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from pi05_ros.engines.choice import build_engine, random_inputs
from pi05_ros.evaluation.bench.case import TOKENS, durations_s
from pi05_ros.evaluation.live import joined, private_plan
from pi05_ros.nodes.bringup import Settings
from pi05_ros.nodes.frame_source import feed_frames
from pi05_ros.paths import resource
from pi05_ros.policy.sources import open_checkpoint
from pi05_ros.robot.description import load_robot
from pi05_ros.timing import percentiles_ms


def bench_ros(seconds: int, engine: str, device: str, dtype: str) -> dict[str, Any]:
    """The network's own time is taken beforehand on an idle machine, so any contention counts against ROS."""
    checkpoint, rng = open_checkpoint(), np.random.default_rng(0)
    torch.set_num_threads(max(len(os.sched_getaffinity(0)) // 2, 1))
    network = build_engine(checkpoint.network, checkpoint.load_network, engine, device, dtype)
    inputs = random_inputs(checkpoint.network, rng, len(checkpoint.spec.action_cameras), TOKENS["nano"][0])
    pinned = ("pinned", inputs[-1], np.zeros_like(inputs[-1]))
    network_s = np.median(durations_s("network", 100, lambda: inputs, lambda same: network.actions(*same, pinned)))

    plan = private_plan(Settings(shadow=True, engine=engine, device=device, dtype=dtype))
    with joined(replace(plan, processes={name: plan.processes[name] for name in ("executor", "policy")})):
        os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = str(resource("config", "fastdds.xml"))
        delays_s, delivered = feed_frames(load_robot("sim"), seconds)
    return {
        "engine": network.name,
        "chunks": len(delays_s),
        "frames_delivered": round(delivered, 4),
        "network_ms": round(1e3 * float(network_s), 2),
        "frame_to_chunk_ms": percentiles_ms(delays_s),
        "beyond_the_network_ms": percentiles_ms(np.array(delays_s) - network_s),
    }
