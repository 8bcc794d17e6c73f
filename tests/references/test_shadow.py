from types import SimpleNamespace

import numpy as np
import pytest

from dail.core.arrays import Affine
from dail.references.shadow.source import Hand, Shadow, VirtualExpert

CUBE = np.zeros((1, 3))
ON_ITS_EDGE, INSIDE, BEHIND = [0.03, 0, 0.045], [0.02, 0, 0.02], [0.045, 0, 0]


def reference_for(real, virtual, opening):
    expert, tracker = SimpleNamespace(contact=0.05), SimpleNamespace(stride=0.04)
    shadow = Shadow(expert, True, tracker, SimpleNamespace(size=3), None, 3)
    here = np.array([virtual])
    return shadow._step_off(np.array([[*real, opening]]), CUBE, here, here, 0 * here)[0][0]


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
    hand, tracker = Hand(None, 0.08, None), SimpleNamespace(stride=0.04)
    shadow = Shadow(SimpleNamespace(contact=0.02), hand, tracker, SimpleNamespace(size=3), None, 3)
    real, virtual = np.array([real]), np.array([virtual])
    return shadow._straddle(real, CUBE, virtual, virtual, 0 * virtual)[0][0]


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
    found = expert.narrowed(np.array([[7, 0.05, 0.05]] * 2), np.array([[0.06], [0.2]]))
    np.testing.assert_allclose(found, [[7, 0.03, 0.03], [7, 0.05, 0.05]])
