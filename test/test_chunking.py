import numpy as np
import pytest

from pi05_ros.robot.chunk import Chunk, Playback
from pi05_ros.runtime.chunking import Chunking

RAMP = np.arange(50.0)[:, None]


def playing(chunking, number, skipped, step_s=0.02):
    chunking.sent(Chunk(("joint",), RAMP, 0.0, 0.02, "epoch", id=number), 0.0)
    chunking.report(Playback(number, 10.0, step_s, skipped), 10.0)
    return chunking


def test_the_prefix_is_what_has_not_been_executed():
    continuation = playing(Chunking(), 1, None).continuation(10.0 + 47 * 0.02)
    np.testing.assert_allclose(continuation.targets[:, 0], [47, 48, 49])


def test_a_slowed_robot_has_executed_less():
    continuation = playing(Chunking(speed=0.25), 1, None, step_s=0.08).continuation(10.4)
    assert continuation.targets[0, 0] == pytest.approx(5)


def test_nothing_is_continued_from_rest_or_from_a_stranger_s_chunk():
    chunking = playing(Chunking(), 1, None)
    assert chunking.continuation(11.5) is None
    for playback in (None, Playback(99, 10.0, 0.02, None)):
        chunking.report(playback, 10.1)
        assert chunking.continuation(10.1) is None


def test_the_delay_is_what_was_really_executed_and_ignores_a_slow_start():
    chunking = playing(Chunking(latency_s=0.7), 1, None)
    for number, skipped in enumerate((4.2, 5.0, None, 3.0), 2):
        playing(chunking, number, skipped)
    assert chunking.continuation(10.1).delay == 5


def test_every_row_that_may_already_be_commanded_is_kept():
    chunking = playing(Chunking(), 1, 5.0)
    joined = chunking.finish(RAMP + 3, chunking.continuation(10.0))
    np.testing.assert_allclose((joined - RAMP)[:6], 0, atol=1e-6)
    np.testing.assert_allclose((joined - RAMP)[6:10, 0], [0.312, 1.056, 1.944, 2.688], atol=1e-6)
    np.testing.assert_allclose((joined - RAMP)[10:], 3, atol=1e-6)


def test_a_chunk_that_disagrees_is_eased_into():
    chunking = playing(Chunking(), 1, 5.0)
    joined = chunking.finish(RAMP + 1, chunking.continuation(10.0))
    assert np.abs(np.diff(joined, 2, axis=0)).max() < 0.15


def test_planning_waits_to_hear_of_the_last_chunk_but_not_for_ever():
    chunking = Chunking()
    chunking.sent(Chunk(("joint",), RAMP, 0.0, 0.02, "epoch", id=1), 0.0)
    assert [chunking.is_due(now) for now in (0.3, 0.35, 0.41)] == [False, False, True]
