from types import SimpleNamespace

import numpy as np
import pytest

from dail.methods.shadow.controller import Shadow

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
