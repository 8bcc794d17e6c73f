from dataclasses import replace

import numpy as np
import pytest

from dail.safety.drive_fit import POOR_DRIVE, fit_drive

GAINS = np.array([[0, -2.0], [0.5, 0]])  # each action drives the other joint


def motion(actions, absolute, delay, response=0.5, sag=0.0):
    commands = actions @ GAINS + 0.3 if absolute else np.cumsum(actions @ GAINS, axis=0)
    joints = [commands[0] * absolute]
    for command in [joints[0]] * delay + list(commands[: len(commands) - delay]):
        joints.append(joints[-1] + response * (command - joints[-1]))
    return np.array(joints) + sag


def wandering(steps=200):
    return np.sin(np.random.default_rng(0).normal(0, 0.1, (steps, 2)).cumsum(axis=0))


@pytest.mark.parametrize("absolute", [0, 1])
@pytest.mark.parametrize("delay", [0, 3])
def test_servos_are_identified_in_any_order_and_sign(absolute, delay):
    actions = wandering()
    drive, misses = fit_drive([motion(actions, absolute, delay)], [actions], 2, None)
    assert (drive.delay, drive.absolute.tolist(), drive.response.tolist()) == (
        delay,
        [absolute] * 2,
        [0.5] * 2,
    )
    np.testing.assert_allclose(drive.mixing.T * drive.scale, GAINS, atol=1e-3)
    assert misses.max() < 0.01


def test_torque_motors_are_no_servos():
    actions = np.random.default_rng(0).uniform(-1, 1, (200, 2))
    joints = np.vstack([[0, 0], actions.cumsum(axis=0).cumsum(axis=0)])
    assert fit_drive([joints], [actions], 2, None)[1].min() > POOR_DRIVE


def test_a_new_delay_and_a_sag_are_measured_on_the_way():
    actions = wandering()
    drive = fit_drive([motion(actions, 1, 0)], [actions], 2, None)[0]
    late, on_time = (motion(actions, 1, delay, sag=0.02) for delay in (4, 0))
    memory = drive.memory(1)
    for action, seen in zip(actions[:, None], late[:, None], strict=False):
        sensed = drive.sense(seen, memory)
        memory = drive.send(drive.change_for(action, sensed), sensed, action)[1]
    assert sensed.misfit.argmin() == 4
    np.testing.assert_allclose(sensed.now[0], on_time[-2], atol=1e-4)


def test_a_load_on_joints_that_take_speeds_is_found_and_cancelled():
    actions = 0.02 * wandering()
    drive = fit_drive([motion(actions, 0, 0)], [actions], 2, None)[0]
    drive = replace(drive, adapting=0.2)
    load = np.array([0.004, -0.002])
    command, joints = np.zeros((2, 1, 2))
    memory = drive.memory(1)
    for _ in range(150):
        sensed = drive.sense(joints, memory)
        action, memory = drive.send(-0.5 * sensed.rest, sensed, actions[:1])
        command = command + action @ GAINS + load
        joints = joints + 0.5 * (command - joints)
    np.testing.assert_allclose(sensed.drift[0], load, rtol=0.01)
    np.testing.assert_allclose(joints, 0, atol=1e-4)
