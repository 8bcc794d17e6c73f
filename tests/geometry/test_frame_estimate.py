import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dail.evaluation.mismatches import frame_mismatch
from dail.geometry.frame import Frame
from dail.geometry.frame_estimate import estimate_frame


def scenes(seed, lopsided=True):
    """Effector, object and goal. The goal lies to one side of the object, or anywhere around it."""
    rng = np.random.default_rng(seed)
    puck, angle = rng.normal(0, 0.05, (200, 2)), rng.uniform(-np.pi, np.pi, 200)
    way = [0.15, 0] if lopsided else 0.1 * np.c_[np.cos(angle), np.sin(angle)]
    return np.stack([rng.normal(0, 0.1, (200, 2)), puck, puck + way], axis=1) + [1, 2]


@settings(max_examples=6)
@given(st.floats(-179, 179), st.floats(-1, 1), st.sampled_from([1, 0.001, 0.6]))
def test_a_frame_is_found_from_unpaired_starts(yaw, shift, scale):
    true = Frame(yaw_degrees=yaw, offset=(shift, 0.3), scale=scale).affine(2)
    ours = (scenes(1) - true.offset) @ np.linalg.inv(true.matrix)
    estimate = estimate_frame(scenes(0), ours, 1, np.random.default_rng(0))
    assert np.abs(estimate.frame.affine(2)(ours) - scenes(1)).mean() < 0.02
    assert estimate.doubts() == []


def test_symmetric_scenes_cannot_decide_the_turn_and_get_none():
    theirs, ours = scenes(0, lopsided=False), scenes(1, lopsided=False) + [0.5, 0]
    estimate = estimate_frame(theirs, ours, 1, np.random.default_rng(0))
    assert (estimate.frame.yaw_degrees, estimate.frame.scale) == (0, 1)
    assert estimate.frame.offset == pytest.approx([-0.5, 0], abs=0.015)
    assert "cannot decide" in estimate.doubts()[0]


def test_padding_is_no_object():
    theirs, ours = (np.insert(scenes(seed) + seed, 2, 0, axis=1) for seed in (0, 1))
    frame = estimate_frame(theirs, ours, 2, np.random.default_rng(0)).frame
    assert frame.offset == pytest.approx([-1, -1], abs=0.015)


def test_a_declared_scale_is_believed_from_a_few_starts():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        theirs, ours = rng.uniform(-5, 5, (8, 2, 2)), rng.uniform(-20, 20, (30, 2, 2))
        seen = estimate_frame(theirs, ours, 0, rng), theirs, ours, 0
        assert "units differ" not in (frame_mismatch(Frame(scale=0.25), *seen) or "")
        assert "units differ" in frame_mismatch(Frame(scale=25), *seen)


def test_a_frame_moves_each_of_several_points():
    frame = Frame(yaw_degrees=90, offset=(1, 0, 0), scale=2)
    moved = frame.affine(6)(np.array([[1.0, 0, 0, 0, 1, 3]]))
    np.testing.assert_allclose(moved, [[1, 2, 0, -1, 0, 6]], atol=1e-6)
