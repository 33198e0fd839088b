"""Observations from a bag at chosen times, through the code that makes them live."""

from collections.abc import Iterable, Iterator, Sequence

from pi05_ros.data.bags.bag import Bag
from pi05_ros.robot.inputs import Inputs
from pi05_ros.robot.observation import Observation


def observations(
    bag: Bag, cameras: Sequence[str], times_s: Iterable[float]
) -> Iterator[tuple[float, tuple[Observation, float] | str]]:
    """For each rising time within the bag, an observation and when it was measured, or why there is none."""
    inputs, times_s = Inputs(bag.robot, cameras), iter(times_s)
    unused = {camera.topic for name, camera in bag.robot.cameras.items() if name not in cameras}
    due_s = next(times_s, None)
    for heard in bag.read(bag.sensors.keys() - unused):
        while due_s is not None and due_s < heard.time_s:
            yield due_s, inputs.observe(cameras, due_s) or inputs.problem(due_s)
            due_s = next(times_s, None)
        if due_s is None:
            return
        bag.feed(inputs, heard)
