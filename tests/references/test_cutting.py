"""`replay`'s cutting, on a pick and place whose frames are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from dail.references.replay.anchors import FIRST_OBJECT, START, WORLD, upright
from dail.references.replay.cutting import cut
from dail.references.replay.demonstration import Demonstration
from dail.references.replay.destination import destination
from dail.references.replay.screening import left_out

OBJECT, GOAL = FIRST_OBJECT, FIRST_OBJECT + 1
HOME, ABOVE = np.array([0, 0, 0.2]), np.array([0, 0, 0.1])


def demonstration(cube, goal, yaws=(0, 0), put=None, aside=0.0):
    """Reach until frame 30, shut until 40, carry until 80, open until 90, and rise until 110.

    The cube is turned between two `yaws`, `put` at the goal or elsewhere, and grasped `aside`.
    """
    wanted, goal = goal, goal if put is None else put
    frames = np.arange(111)

    def along(times, places):
        return np.column_stack([np.interp(frames, times, each) for each in np.transpose(places)])

    between = (cube + goal) / 2 + ABOVE
    hand = along(
        [0, 20, 30, 40, 60, 80, 90, 110],
        [HOME, cube + ABOVE, cube, cube, between, goal, goal, goal + ABOVE],
    )
    held = along([40, 60, 80], [cube, between, goal])
    places = np.stack([0 * hand, hand + aside, held, 0 * hand + wanted], axis=1)
    poses = np.concatenate([places, np.tile(np.eye(3).ravel(), (111, 4, 1))], axis=2)
    turns = Rotation.from_euler("z", np.interp(frames, [45, 60], yaws)[:, None], degrees=True)
    poses[:, START, 3:] = poses[:, OBJECT, 3:] = turns.as_matrix().reshape(-1, 9)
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
    np.testing.assert_allclose(hand[1::4, -1, :2], 0, atol=0.001)  # over the object
    np.testing.assert_allclose(hand[2::4, -1, :3], 0, atol=0.003)  # at the goal
    assert not shut[1::4].any() and shut[2::4].all()


CUBE, PEG, NO_GOAL = np.array([0.2, 0.1, 0]), np.array([0.2, -0.2, 0]), np.zeros(3)


def test_a_low_grasp_off_centre_is_raised_and_centred():
    pieces, _ = cut([demonstration(CUBE, PEG, aside=[0.015, 0, -0.006])], [False] * 4)
    x, y, z = pieces.hand[2 * pieces.waypoints - 1, :3]
    assert abs(x) + abs(y) < 1e-3 and 0 < z < 0.01


@pytest.mark.parametrize(
    ("ends", "order"),
    [([10, 12, 9], 1), ([10, -168, 9], 2), ([10, 102, -171], 4), ([5, 37, 71], 0)],
)
def test_a_fixed_place_and_the_turns_at_which_an_object_fits_it_are_found(ends, order):
    shown = [
        demonstration(CUBE + 0.03 * n * np.array([1, -1, 0]), NO_GOAL, (70 * n * n, end), PEG)
        for n, end in enumerate(ends)
    ]
    end = destination([(each, each.moves[0]) for each in shown])
    assert (end.anchor, end.order) == (WORLD, order)


def test_what_is_set_down_once_has_a_fixed_place():
    each = demonstration(CUBE, NO_GOAL, put=PEG)
    assert destination([(each, each.moves[0])]).anchor == WORLD


def test_bad_demonstrations_are_left_out_for_their_reasons(shown):
    still = replace(shown[0], poses=shown[0].poses[[0] * 111])
    missed = replace(shown[0], poses=shown[0].poses.copy())
    missed.poses[:, OBJECT] = missed.poses[0, OBJECT]
    astray = demonstration(CUBE, PEG, put=PEG + [0.1, 0, 0])
    reasons = left_out([*shown, *shown, still, missed, astray], [True] + [False] * 10)
    words = {0: "failed", 8: "hardly moves", 9: "does not move", 10: "ends far"}
    assert reasons.keys() == words.keys() and all(words[n] in reasons[n] for n in words)
    assert not left_out(shown, [True] * 4)


@pytest.mark.parametrize("tipped", [(0, 0), (90, 0), (0, -90), (180, 0), (0, 180)])
def test_an_object_that_has_tumbled_is_taken_as_upright_and_square_to_its_faces(tipped):
    rotation = Rotation.from_euler("xyz", [*tipped, 25], degrees=True).as_matrix()
    pose = upright(np.r_[CUBE, rotation.ravel()][None], np.array([[0, 0, 1.0]]))
    angles = Rotation.from_matrix(pose[0, 3:].reshape(3, 3)).as_euler("xyz", degrees=True)
    np.testing.assert_allclose([*angles[:2], angles[2] % 90], [0, 0, 25], atol=0.01)
