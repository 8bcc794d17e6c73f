"""`direct`'s target, worked out by hand for an expert that always pushes along x."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from dail.control.cartesian.model import CartesianModel
from dail.control.gripper.model import Fingers, GripperModel
from dail.control.reference import EFFECTOR
from dail.controllers.network import linear_network
from dail.core.arrays import Affine, picking
from dail.references.direct.grip import Grip, opening_scale
from dail.references.direct.hand import DirectHand
from dail.references.direct.source import Direct

ARM = CartesianModel(
    gain=0.01 * np.eye(3, 2),
    response=np.full(2, 0.5),
    inertia=np.zeros(2),
    low=np.full(2, -1.0),
    high=np.full(2, 1.0),
    speed=0.01,
)
BODY = SimpleNamespace(
    effector=lambda state: state, stride=0.01, feasible=lambda *_: np.ones((1, 1))
)


class Pushing:
    def memory(self, count):
        return {}

    def act(self, state, memory):
        return np.array([[1.0, 0, -1]]), memory


def targets(states, arm=ARM, clock=1.0, grip=None, body=BODY, **more):
    """One for each of the learner's states, which hold its position and any opening."""
    direct = Direct(
        Pushing(),
        lambda inputs: inputs,
        (DirectHand(arm, None, grip),),
        picking([], 2),
        clock,
        **more,
    )
    body = SimpleNamespace(**vars(body), effectors=[body])
    memory, found = direct.memory(1) | {"started": np.zeros((1, 1))}, []
    for state in states:
        reference, memory = direct.next_reference(np.array([state], float), body, memory)
        memory["started"] = np.ones((1, 1))
        found.append(reference[EFFECTOR])
    return found


def along_x(found):
    return [each.position[0, 0] for each in found]


def test_a_hand_that_is_held_up_leans_harder_up_to_twice_its_usual_lead():
    # The hidden target runs ahead by 1 cm a step, to 2 * 0.01 / 0.5; half of the gap is asked for.
    assert along_x(targets([[0, 0]] * 6)) == pytest.approx([0.005, 0.01, 0.015, 0.02, 0.02, 0.02])


def test_a_hand_that_follows_gets_the_experts_own_path():
    assert along_x(targets([[0, 0], [0.005, 0], [0.0125, 0]])) == pytest.approx(
        [0.005, 0.0125, 0.02125]
    )


def test_the_target_stays_in_the_box():
    arm = replace(ARM, high=np.full(2, 0.012))
    assert along_x(targets([[0, 0]] * 3, arm)) == pytest.approx([0.005, 0.006, 0.006])


def test_a_learner_with_half_the_steps_takes_two_at_once():
    assert along_x(targets([[0, 0]], clock=2.0)) == pytest.approx([0.02 * (1 - 0.5**2)])


def grip_of(speed, widest, learner_widest):
    line = Affine(np.array([[0], [0], [0], [0], [speed]], "f"), np.zeros(1, "f"))
    fingers = Fingers(GripperModel(linear_network(line)), speed, 0, widest, widest, widest)
    return Grip(fingers, opening_scale(learner_widest, widest))


def test_wider_fingers_close_by_the_same_share_of_their_range():
    (target,) = targets([[0, 0, 0.1]], grip=grip_of(0.005, 0.05, learner_widest=0.1))
    assert (target.opening.item(), target.opening_step.item()) == pytest.approx((0.09, -0.01))


def test_fingers_shut_for_an_expert_whose_own_never_open():
    (target,) = targets([[0, 0, 0.015]], grip=grip_of(0, 0, learner_widest=0.08))
    assert target.opening.item() == pytest.approx(0)


def test_the_clock_slows_down_for_joints_that_cannot_keep_up():
    slow = SimpleNamespace(**vars(BODY) | {"feasible": lambda *_: np.full((1, 1), 0.5)})
    states = [[0, 0], [0.001, 0], [0.004, 0]]
    assert along_x(targets(states, body=slow)) == pytest.approx(along_x(targets(states, clock=0.5)))


def test_a_late_hand_is_given_the_step_from_where_it_will_be():
    """The target is at 0.02, and the hand, seen at 0.004, will be at 0.012 in two steps."""
    [_, second] = targets([[0, 0], [0.004, 0]], foresight=2)
    assert second.step[0, 0] == pytest.approx(0.5 * (0.02 - 0.012))
