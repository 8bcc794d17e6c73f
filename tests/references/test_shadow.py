import numpy as np
import pytest

from dail.control.reference import Target
from dail.core.arrays import Affine
from dail.references.shadow.contact import Recovery, nearest_object
from dail.references.shadow.hand import Hand
from dail.references.shadow.virtual_expert import VirtualExpert

CUBE = np.zeros((1, 3))
ON_ITS_EDGE, INSIDE, BEHIND = [0.03, 0, 0.045], [0.02, 0, 0.02], [0.045, 0, 0]


def reference_for(real, virtual, opening):
    real, here = np.array([[*real, opening]]), np.array([virtual])
    near = nearest_object(real[:, :3], [CUBE], 0.05)
    return Recovery().step_off(Target(here, 0 * here), real, here, near, 0.05, 0.04).position[0]


def test_an_effector_that_landed_on_an_object_is_led_off_it():
    assert reference_for(ON_ITS_EDGE, INSIDE, 0) == pytest.approx([0.09, 0, 0.037], abs=0.01)


@pytest.mark.parametrize(
    ("real", "virtual", "opening"),
    [
        (ON_ITS_EDGE, INSIDE, 0.08),  # about to grasp
        (ON_ITS_EDGE, ON_ITS_EDGE, 0),  # as the expert does
        (BEHIND, [0.02, 0, -0.02], 0),  # pushing, and lagging
        ([0.2, 0, 0.1], [0.2, 0, 0.05], 0),  # in free space
    ],
)
def test_any_other_effector_follows_the_expert(real, virtual, opening):
    assert reference_for(real, virtual, opening) == pytest.approx(virtual)


def gripper_reference(real, virtual):
    real, virtual = np.array([real]), np.array([virtual])
    target = Target(virtual[:, :3], np.zeros((1, 3)), virtual[:, 3:], np.zeros((1, 1)))
    near = nearest_object(real[:, :3], [CUBE], 0.02)
    found = Recovery().straddle(target, real, virtual, near, Hand(None, 0.08, None), 0.04)
    return np.append(found.position, found.opening)


def test_a_gripper_with_a_finger_on_the_object_opens_and_centres():
    found = gripper_reference([0, 0.02, 0.043, 0.06], [0, 0.037, 0.02, 0.06])
    assert found == pytest.approx([0, 0, 0.035, 0.084])


@pytest.mark.parametrize(
    ("real", "virtual"),
    [
        ([0, 0.02, 0.043, 0], [0, 0.037, 0.02, 0]),  # pressing, with shut fingers
        ([0, 0, 0.01, 0.05], [0, 0, -0.02, 0.05]),  # holding it, and lagging
        ([0, 0.1, 0.043, 0.06], [0, 0.1, 0.02, 0.06]),  # far from it
    ],
)
def test_any_other_gripper_follows_the_expert(real, virtual):
    assert gripper_reference(real, virtual) == pytest.approx(virtual)


def test_virtual_fingers_are_narrowed_and_never_widened():
    place_and_two_fingers = Affine(np.array([[1.0, 0], [0, 1], [0, 1]]), np.zeros(2))
    expert = VirtualExpert(None, None, None, None, place_and_two_fingers, 0, None, None, None)
    found = expert.narrowed(np.array([[7, 0.05, 0.05]] * 2), np.array([[0.06], [0.2]]), 1)
    np.testing.assert_allclose(found, [[7, 0.03, 0.03], [7, 0.05, 0.05]])
