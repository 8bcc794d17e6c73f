"""The learner's own grasp, on a hand that goes where it is told unless the cube is in its way."""

from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np
import pytest

from dail.control.pacing import Pacing
from dail.control.reference import EFFECTOR, Target
from dail.core.arrays import picking
from dail.references.shadow.grasping import HOLDING, Grasping

WIDEST, CUBE = 0.08, 0.05
AIMS = 0.015 * np.array([[0, 0, 0], [0, 1, 0], [0, -1, 0]], "f")


@dataclass(frozen=True)
class Waiting:
    """In place of the virtual expert: it stays where the hand is."""

    lowest: float = 0.02
    pacing: Pacing = field(default_factory=Pacing)
    finger_step = 0.01
    hand = SimpleNamespace(widest=WIDEST)
    objects = picking([4, 5, 6], 7)

    def memory(self, count):
        return {}

    def next_reference(self, state, body, memory):
        return {
            EFFECTOR: Target(state[:, :3], 0 * state[:, :3], state[:, 3:4], 0 * state[:, :1])
        }, {}


@pytest.mark.parametrize(("error", "tries"), [(0.0, 0), (0.01, 0), (0.02, 1), (-0.02, 2)])
def test_it_grasps_a_cube_that_is_not_quite_where_it_is_seen(monkeypatch, error, tries):
    monkeypatch.setattr(Grasping, "_holding", lambda *_: {})
    source = Grasping(
        inner=Waiting(),
        offset=np.zeros(3),
        holds=None,
        moves=np.eye(3, 7),
        aims=AIMS,
        releases=False,
    )
    body = SimpleNamespace(effector=lambda state: state[:, :4], stride=0.005)
    state = np.array([[0.06, 0.05, 0.08, 0.02, 0, 0, CUBE / 2]])
    memory = source.memory(1)
    for _ in range(200):
        reference, memory = source.next_reference(state.copy(), body, memory)
        if memory["grasp_phase"] == HOLDING:
            break
        target = reference[EFFECTOR]
        state[:, :3] = target.position
        state[:, 3:4] += np.clip(target.opening.clip(0, WIDEST) - state[:, 3:4], -0.01, 0.01)
        if state[0, 2] < CUBE and abs(state[0, 1] - error) > (WIDEST - CUBE) / 2:
            state[0, 2] = CUBE  # a finger is on top of it
        elif state[0, 2] < CUBE:
            state[0, 3] = max(state[0, 3], CUBE)
    assert (memory["grasp_phase"], memory["grasp_tries"]) == (HOLDING, tries)
    assert state[0, 2:4] == pytest.approx([CUBE / 2, CUBE], abs=0.005)
