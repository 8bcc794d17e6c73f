"""The servo model, on joints whose equations are known."""

import numpy as np
import pytest

from dail.control.chain.joint_control import delay_of, holding_action, servo_controller
from dail.control.chain.servos import fit_servos
from dail.core.arrays import Affine, picking
from dail.core.episodes import Episode

HISTORY = 2


def played(change_of):
    """Two joints under random actions. `change_of` takes (joints, last change, actions so far)."""
    rng, episodes = np.random.default_rng(0), []
    for _ in range(10):
        actions = rng.uniform(-1, 1, (50, 2)).astype("f")
        joints, change = [rng.uniform(-0.1, 0.1, 2)], np.zeros(2)
        for step in range(50):
            change = change_of(joints[-1], change, np.vstack([np.zeros(2), actions[: step + 1]]))
            joints.append(joints[-1] + change)
        episodes.append(Episode(np.array(joints, "f"), actions, actions))
    return episodes


def fitted(change_of):
    episodes = played(change_of)
    speeds = np.abs(np.diff(episodes[0].states, axis=0)).max(axis=0)
    return fit_servos(episodes, picking([0, 1], 2), HISTORY, speeds, grips=False)


def expected(joints=0, change=0, older=0, action=0):
    """The model's rows: joints, their last change, two past actions, and the action."""
    blocks = (joints, change, older, 0, action)
    return np.vstack([each * np.eye(2) if np.isscalar(each) else each for each in blocks])


CROSSED = np.array([[0, -0.03], [0.02, 0]])
SERVOS = {
    "velocity, crossed and reversed": (lambda q, v, a: a[-1] @ CROSSED, expected(action=CROSSED)),
    "velocity with lag": (
        lambda q, v, a: 0.6 * v + 0.02 * a[-1],
        expected(change=0.6, action=0.02),
    ),
    "velocity with delay": (lambda q, v, a: 0.05 * a[-2], expected(older=0.05)),
    "position": (lambda q, v, a: 0.3 * (0.5 * a[-1] - q), expected(joints=-0.3, action=0.15)),
}


@pytest.mark.parametrize("name", SERVOS)
def test_the_equation_is_recovered(name):
    change_of, matrix = SERVOS[name]
    model, misses = fitted(change_of)
    np.testing.assert_allclose(model.matrix, matrix, atol=1e-4)
    assert misses.max() < 0.02
    assert delay_of(model, 2, 2) == ("delay" in name)


def test_a_servo_that_is_nearly_always_at_its_top_speed_is_modelled_for_near_targets():
    model = fitted(lambda q, v, a: np.clip(0.3 * (0.5 * a[-1] - q), -0.02, 0.02))[0]
    np.testing.assert_allclose(model.matrix, SERVOS["position"][1], atol=0.01)
    np.testing.assert_allclose(holding_action(model, 2)([0.2, -0.1]), [0.4, -0.2], atol=0.01)


def test_the_controller_holds_a_position_servo_with_the_action_that_means_that_place():
    model = Affine(SERVOS["position"][1], np.zeros(2))
    controller = servo_controller(model, np.full(2, 0.1), np.full(2, np.inf), joints=2)
    joints, holding = np.array([0.2, -0.1]), np.array([0.4, -0.2])
    at_rest = np.hstack([joints, 0, 0, holding, holding, np.zeros(6)])
    np.testing.assert_allclose(controller(at_rest), holding, atol=1e-5)


def test_a_torque_that_moves_another_joint_a_little_in_each_step_is_kept():
    coupled = np.array([[0.002, 0.0004], [0.0004, 0.002]])
    model = fitted(lambda q, v, a: v + (a[-1] + a[-2] / 2) @ coupled)[0]
    matrix = expected(change=1, older=coupled / 2, action=coupled)
    np.testing.assert_allclose(model.matrix, matrix, atol=1e-5)
