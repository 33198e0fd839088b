import numpy as np
import pytest
from scipy.fft import dct

from pi05_ros import Pi05Error
from pi05_ros.data.reader import Frames
from pi05_ros.model.fast import Fast


@pytest.fixture(scope="module")
def chunks(dataset, policy):
    arrays = Frames(dataset).arrays
    return list(policy.spec.normalised_chunk(arrays["action_chunk"], arrays["observation.state"]))


@pytest.fixture(scope="module")
def fast(chunks):
    return Fast.fit(chunks[::2], 512)


def test_unseen_simulator_chunks_round_trip_in_few_tokens(fast, chunks):
    report = fast.report(chunks[1::2])
    assert report["rms_error"] < 0.1 / 12**0.5  # that of rounding to tenths
    assert report["compression"] > 5


@pytest.mark.parametrize("seed", range(10))
def test_any_chunk_loses_only_the_rounding_of_its_coefficients(fast, seed):
    rng = np.random.default_rng(seed)
    chunk = rng.normal(size=rng.integers(1, 33, 2)) * 10.0 ** rng.uniform(-2, 2.5)
    decoded = Fast(fast.merges).decode(fast.encode(chunk), *chunk.shape)
    np.testing.assert_allclose(dct(decoded, axis=0, norm="ortho"), dct(chunk, axis=0, norm="ortho").round(1), atol=1e-9)


def test_the_commonest_pair_merges_first_and_runs_merge_by_halves():
    fast = Fast.fit([np.zeros((4, 4))] * 2, 300)
    assert fast.merges == [(0, 0), (256, 256), (257, 257), (258, 258)]
    assert fast.encode(np.zeros((3, 2))) == [257, 256]


def test_a_failed_decode_is_an_error(fast, chunks):
    tokens = fast.encode(chunks[0])
    for broken, cause in ((tokens[:-1], "coefficients"), ([], "0 coeff"), ([*tokens, 9999], "9999"), ([195], "break")):
        with pytest.raises(Pi05Error, match=cause):
            fast.decode(broken, *chunks[0].shape)
    with pytest.raises(Pi05Error, match="not finite"):
        fast.encode(chunks[0] * np.nan)
