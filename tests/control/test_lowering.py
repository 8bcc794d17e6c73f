from types import SimpleNamespace

import numpy as np

from dail.control.lowering import Lowering
from dail.control.reference import EFFECTOR, Reaching
from dail.core.arrays import Affine, picking

BODY = SimpleNamespace(effector=lambda state: state[:, :3], stride=0.02)
BODY.effectors = [BODY]
WAY = Affine(picking([3, 4], 6).matrix - picking([0, 1], 6).matrix, np.zeros(2))


def test_the_hand_goes_straight_down_first_unless_an_object_is_under_it():
    source = Lowering(Reaching(picking([3, 4, 5], 6)), 0.03, False, (WAY,), room=0.07)
    states = np.array([[0, 0, 0.15, 0.2, 0, 0.02], [0, 0, 0.15, 0.05, 0, 0.02]])
    memory = source.memory(2)
    paths = []
    for _ in range(25):
        reference, memory = source.next_reference(states, BODY, memory)
        states[:, :3] = reference[EFFECTOR].position
        paths.append(states[:, :3].copy())
    clear, blocked = np.swapaxes(paths, 0, 1)
    down = clear[clear[:, 0] == 0]
    assert np.abs(np.diff(down[:, 2])).max() <= 0.02 + 1e-9 and abs(down[-1, 2] - 0.03) < 0.002
    np.testing.assert_allclose(clear[-1], [0.2, 0, 0.02])
    np.testing.assert_allclose(blocked[0], [0.05, 0, 0.02])
