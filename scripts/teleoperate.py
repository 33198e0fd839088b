"""Writes teleoperation bags of a simulated robot, with the scripted expert standing in for a person.

Each is one episode, with only the robot's own topics, as `ros2 bag record` would leave it. `labels.txt` holds the
subtasks that the person would write down afterward.
"""

import argparse
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from pi05_ros.data.bags.layout import guarded_topics, sensor_topics, typestore
from pi05_ros.data.bags.writer import BagWriter
from pi05_ros.data.simulated.demonstrations import disturb, follow
from pi05_ros.parallel import default_workers, map_homes
from pi05_ros.policy.prompts import DONE
from pi05_ros.robot.description import Robot, load_robot
from pi05_ros.robot.limiter import Limiter
from pi05_ros.robot.parts import Base
from pi05_ros.scenes import Scene
from pi05_ros.sim.cameras import Renderer
from pi05_ros.sim.expert import Expert, Order
from pi05_ros.sim.things import UNSEEN_ITEMS
from pi05_ros.sim.world import World

SCENE = Scene("follow_language_unseen", "toward")
START_S = 1_800_000_000
TICKS_PER_FRAME = 10
UNSTEADINESS = 0.3
MAX_FRAMES, DONE_FRAMES = 250, 6


def make(kind: str, *values: Any) -> Any:
    return typestore().types[kind.replace("/", "/msg/")](*values)


def messages(world: World, renderer: Renderer | None, time_ns: int) -> Iterator[tuple[str, Any]]:
    robot, none = world.robot, np.zeros(0)
    header = make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(time_ns, 10**9)), "")
    yield (
        robot.joint_topics[0],
        make("sensor_msgs/JointState", header, list(robot.state_names), world.state, none, none),
    )
    for name, image in renderer.observe().images.items() if renderer else ():
        height, width, _ = image.shape
        yield (
            robot.cameras[name].topic,
            make("sensor_msgs/Image", header, height, width, "rgb8", 0, 3 * width, image.ravel()),
        )
    for part, columns in robot.outputs:
        values = world.command[columns]
        if isinstance(part, Base):
            vectors = (make("geometry_msgs/Vector3", *it) for it in ((*values[:2], 0), (0, 0, values[2])))
            yield part.topic, make("geometry_msgs/TwistStamped", header, make("geometry_msgs/Twist", *vectors))
        else:
            soon = make("builtin_interfaces/Duration", 0, round(robot.period_s * 1e9))
            point = make("trajectory_msgs/JointTrajectoryPoint", values, none, none, none, soon)
            names = [robot.action_names[column] for column in columns]
            yield part.topic, make("trajectory_msgs/JointTrajectory", header, names, [point])


def record(robot: Robot, out: Path, kind: str, seed: int) -> list[str]:
    """Returns the subtask of each camera frame."""
    world, rng, subtasks = World(robot, seed, SCENE), np.random.default_rng(seed), list[str]()
    commands = {part.topic: guarded_topics(robot)[part.topic] for part, _ in robot.outputs}
    bag, limiter = BagWriter(out / f"{seed:04d}", sensor_topics(robot) | commands), Limiter(robot, world.state)
    with Renderer(world) as renderer:
        while len(subtasks) < MAX_FRAMES and subtasks.count(DONE) < DONE_FRAMES:
            expert = Expert(world)
            subtasks.append(expert.subtask(Order(SCENE.chores, *world.home.indices(kind))))
            chunk = disturb(expert.chunk(subtasks[-1], TICKS_PER_FRAME + 2), robot, UNSTEADINESS, rng)
            for tick in range(TICKS_PER_FRAME):
                world.command = follow(limiter, chunk, tick + 1, robot)
                time_ns = START_S * 10**9 + round(world.data.time * 1e3) * 10**6
                for topic, message in messages(world, None if tick else renderer, time_ns):
                    bag.write(topic, time_ns, bytes(typestore().serialize_cdr(message, message.__msgtype__)))
                world.step()
    bag.close()
    return subtasks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("kind", choices=UNSEEN_ITEMS, help="what is put in the sink")
    parser.add_argument("--robot", default="sim")
    parser.add_argument("--episodes", type=int, default=15)
    arguments = parser.parse_args()
    robot, lines = load_robot(arguments.robot), []
    frame_s = TICKS_PER_FRAME * robot.period_s
    homes = range(arguments.episodes)
    episodes = map_homes(partial(record, robot, arguments.out, arguments.kind), homes, default_workers())
    for number, subtasks in enumerate(episodes):
        for text, run in groupby(enumerate(subtasks), key=lambda it: it[1]):
            frames = [frame for frame, _ in run]
            lines.append(
                f"{number} {max(frames[0] - 0.5, 0) * frame_s:.1f}-{(frames[-1] + 0.5) * frame_s:.1f} {text}\n"
            )
        lines += [f"{number} drop\n"] * (subtasks[-1] != DONE)
    (arguments.out / "labels.txt").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    main()
