"""`replay`'s cutting, on a pick and place whose frames are known."""

import numpy as np
import pytest

from dail.references.replay.anchors import FIRST_OBJECT, START
from dail.references.replay.cutting import cut
from dail.references.replay.demonstration import Demonstration

OBJECT, GOAL = FIRST_OBJECT, FIRST_OBJECT + 1
HOME, ABOVE = np.array([0, 0, 0.2]), np.array([0, 0, 0.1])


def demonstration(cube, goal):
    """Reach until frame 30, shut until 40, carry until 80, open until 90, and rise until 110."""
    frames = np.arange(111)

    def along(times, places):
        return np.column_stack([np.interp(frames, times, each) for each in np.transpose(places)])

    between = (cube + goal) / 2 + ABOVE
    hand = along(
        [0, 30, 40, 60, 80, 90, 110], [HOME, cube, cube, between, goal, goal, goal + ABOVE]
    )
    held = along([40, 60, 80], [cube, between, goal])
    places = np.stack([0 * hand, hand, held, 0 * hand + goal], axis=1)
    poses = np.concatenate([places, np.tile(np.eye(3).ravel(), (111, 4, 1))], axis=2)
    opening = np.interp(frames, [30, 40, 80, 90], [0.08, 0.03, 0.03, 0.08])
    return Demonstration(poses, opening, size=0.15, widest=0.08, objects=1)


@pytest.fixture(scope="module")
def shown():
    rng = np.random.default_rng(0)
    places = rng.uniform(-0.05, 0.05, (4, 2, 3)) * [1, 1, 0] + [[0.2, 0.1, 0], [0.2, -0.2, 0]]
    return [demonstration(*each) for each in places]


def test_the_move_lasts_from_the_grasp_to_the_release(shown):
    ((start, end, index),) = shown[0].moves
    assert (start, end, index) == pytest.approx((40, 80, OBJECT), abs=1)
    assert [each.shuts for each in shown[0].strokes] == [True, False]


def test_the_pieces_are_home_approach_carry_and_retreat(shown):
    pieces, firsts = cut(shown, turning=[False] * 4)
    assert firsts == [0, 4, 8, 12]
    assert pieces.anchor[:4].argmax(axis=1).tolist() == [START, OBJECT, GOAL, GOAL]
    assert pieces.carries[:4, 0].tolist() == [0, 0, 1, 0]
    assert pieces.is_last[:4, 0].tolist() == [0, 0, 0, 1]
    hand, shut = (each.reshape(16, pieces.waypoints, -1) for each in (pieces.hand, pieces.shut))
    np.testing.assert_allclose(hand[1::4, -1, :3], 0, atol=0.003)  # at the object
    np.testing.assert_allclose(hand[2::4, -1, :3], 0, atol=0.003)  # at the goal
    assert not shut[1::4].any() and shut[2::4].all()
