"""Nothing is declared but the hand's position."""

from dataclasses import replace

import numpy as np
import pytest
from serial_arms import played, random_chain

from dail.control.chain.identify import chain_miss, identify
from dail.control.modelled import worst_misses

CHAIN = random_chain(5, np.random.default_rng(0))
SHUFFLED = [3, 0, 4, 2, 1]
DESCRIPTIONS = {
    "quaternion": lambda q, v, r: [q, r.as_quat()],
    "speeds first, degrees, Euler": lambda q, v, r: [v, np.degrees(q), r.as_euler("ZYX", True)],
    "shuffled, matrix": lambda q, v, r: [r.as_matrix().reshape(-1, 9), q[:, SHUFFLED]],
    "cosines and sines, 6D": lambda q, v, r: [np.cos(q), np.sin(q), *r.as_matrix().T[:2].mT],
}


def identified(observe=DESCRIPTIONS["quaternion"], **faults):
    layout, play = played(CHAIN, observe, np.random.default_rng(1), **faults)
    return identify(layout, play, 2, np.full(5, np.inf)), play


@pytest.mark.parametrize("name", DESCRIPTIONS)
def test_every_description_gives_the_true_pose_far_from_the_play(name):
    arm = identified(DESCRIPTIONS[name])[0]
    elsewhere = played(CHAIN, DESCRIPTIONS[name], np.random.default_rng(2))
    states = elsewhere[1][0].states
    pose = arm.chain(arm.joints.reading(states.shape[1])(states))[0]
    assert arm.sees_rotation and len(arm.joints) == 5
    np.testing.assert_allclose(pose[:, :3, 3], states[:, :3], atol=1e-3)
    assert chain_miss(arm.arrays(), arm.layout, elsewhere[1])[0] < 0.01


@pytest.mark.slow
def test_columns_that_are_no_joints_give_no_arm():
    assert identified(lambda q, v, r: [v, r.as_quat()])[0] is None


def test_a_stop_is_learned_and_no_other():
    arm = identified(top=0.05)[0].motors
    assert 0.05 - 2 * arm.speeds[1] < arm.stops[1, 1] < 0.05
    assert (np.abs(arm.stops) < 100).sum() == 1


def test_the_residual_is_the_sag_of_a_load():
    arm = identified(sag=0.005)[0].motors
    lifts = CHAIN(np.zeros((1, 5)))[1][:, 2]
    at_rest = np.zeros((1, len(arm.servos.matrix)))
    np.testing.assert_allclose(arm.servos(at_rest) + arm.residual(lifts), -0.005 * lifts, atol=5e-4)


def test_its_model_misses_a_path_by_what_lies_beyond_its_reach_or_its_time():
    arm, play = identified()
    body, start = arm.controller(0.01, play), play[0].states[:1]
    near, far = (start[:, :3] + np.linspace(0, way, 30)[:, None] for way in (0.01, 2.0))
    misses = worst_misses(body, start, [near], None, 200, 0.0)
    assert misses[0] < 1e-3
    assert worst_misses(body, start, [far], None, 200, 0.0)[0] > 2 * 3**0.5 - 2 * 1.25
    assert worst_misses(body, start, [near], None, 14, 0.0)[0] == pytest.approx(0.009, abs=1e-3)


def test_a_rehearsal_spent_lying_on_something_does_not_spoil_the_motors():
    arm, play = identified()
    rng = np.random.default_rng(3)
    free = played(CHAIN, DESCRIPTIONS["quaternion"], rng)[1]
    stuck = [replace(each, states=each.states[[40] * len(each.states)]) for each in free[1:]]
    motors = arm.refitted(play, [free[0], *stuck]).motors
    gains = motors.servos.matrix[10:].reshape(3, 5, 5).sum(axis=0)
    np.testing.assert_allclose(gains, 0.02 * np.eye(5)[::-1], atol=1e-3)
