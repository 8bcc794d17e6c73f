import numpy as np
import pytest
from rotation_formats import written
from scipy.spatial.transform import Rotation

from dail.core.arrays import picking
from dail.geometry import rotations as ours
from dail.geometry.chain_fit import POOR_CHAIN, fit_chain, fit_reordered
from dail.geometry.feature import Point
from dail.geometry.feature import Rotation as RotationFeature
from dail.geometry.frame import Frame

HALF_TURNS = Rotation.from_rotvec(np.pi * np.array([[1, 0, 0], [0.6, -0.8, 0], [0, 0, 1]]))
SOME = Rotation.concatenate([Rotation.random(200, rng=0), HALF_TURNS, Rotation.identity()])
MATRICES = SOME.as_matrix().reshape(-1, 9)


@pytest.mark.parametrize("format", ours.FORMATS)
def test_every_format_reads_and_writes_as_scipy_does(format):
    some = Rotation.from_euler("z", np.linspace(-3, 3, 9)[:, None]) if "angle" in format else SOME
    values = np.array([written(each, format, flip=index % 2) for index, each in enumerate(some)])
    matrices = ours.to_matrix(values, format)
    np.testing.assert_allclose(matrices, some.as_matrix().reshape(-1, 9), atol=1e-9)
    np.testing.assert_allclose(ours.from_matrix(matrices, format, values), values, atol=1e-5)


def test_an_angle_is_written_in_the_range_that_is_usual():
    rotation = ours.to_matrix(np.array([[-3.0]]), "angle")
    assert ours.from_matrix(rotation, "angle", np.array([np.pi])) == pytest.approx(2 * np.pi - 3)


def test_a_turn_is_the_shortest_in_the_worlds_axes():
    others = Rotation.random(len(SOME), rng=1)
    turns = ours.turn_between(MATRICES, others.as_matrix().reshape(-1, 9))
    np.testing.assert_allclose(turns, (others * SOME.inv()).as_rotvec(), atol=1e-8)
    np.testing.assert_allclose(
        ours.turned(MATRICES, turns), others.as_matrix().reshape(-1, 9), atol=1e-8
    )


@pytest.mark.parametrize(("degrees", "nearer"), [(80, 80), (100, -80), (-170, 10)])
def test_a_symmetric_hand_takes_the_nearer_turn(degrees, nearer):
    hand = MATRICES[:1]
    wanted = ours.compose(hand, ours.to_matrix(np.radians([[degrees]]), "angle"))
    turn = ours.turn_between(hand, ours.nearer_half_turn(wanted, hand))
    np.testing.assert_allclose(turn, np.radians(nearer) * hand[:, 2::3], atol=1e-8)


def test_an_offset_and_a_turn_are_along_the_points_own_axes_and_the_frames_along_the_worlds():
    states = np.hstack([np.ones((len(SOME), 3)), MATRICES])
    place, matrix = picking(range(3), 12), picking(range(3, 12), 12)
    found = Point.on(place, matrix, [0, 0.1, 0.2]).read(states)
    np.testing.assert_allclose(found, 1 + SOME.apply([0, 0.1, 0.2]), atol=1e-6)
    read = RotationFeature.of(matrix, [90, 0, 20]).transform(Frame(yaw_degrees=30, scale=5)).read
    yaw, own = (
        Rotation.from_euler("xyz", each, degrees=True) for each in ([0, 0, 30], [90, 0, 20])
    )
    np.testing.assert_allclose(
        read(states), (yaw * SOME * own).as_matrix().reshape(-1, 9), atol=1e-6
    )


def test_a_chain_from_play_near_the_start_holds_far_from_it():
    rng = np.random.default_rng(0)
    axes, links = Rotation.random(6, rng=2).apply([0, 0, 1]), rng.uniform(-0.2, 0.2, (6, 3))

    def hand(joints):
        """Five hinges that read degrees, and a slide."""
        place, rotation = np.zeros((len(joints), 3)), Rotation.identity(len(joints))
        for index, (axis, link) in enumerate(zip(axes, links, strict=True)):
            moved = joints[:, index, None] * axis
            if index != 2:
                rotation = rotation * Rotation.from_rotvec(moved, degrees=True)
            place = place + rotation.apply(link + 0.002 * moved * (index == 2))
        return place, rotation.as_matrix().reshape(-1, 9)

    play = rng.normal(0, 1, (600, 6)).cumsum(axis=0)
    chain, error = fit_chain(play, *hand(play))
    far = rng.uniform(-170, 170, (50, 6))
    pose, jacobian = chain(far)
    assert error < 1e-3
    np.testing.assert_allclose(pose[:, :3, 3], hand(far)[0], atol=1e-3)
    for index, nudge in enumerate(0.01 * np.eye(6)):
        (before, first), (after, second) = hand(far - nudge), hand(far + nudge)
        steps = np.hstack([after - before, ours.turn_between(first, second)])
        np.testing.assert_allclose(jacobian[:, :, index], steps / 0.02, atol=5e-5)


@pytest.mark.parametrize("wrist", [(5, 4, 6), (6, 4, 5)])
def test_a_wrist_in_the_wrong_order_is_put_right_though_it_nearly_fits(wrist):
    rng = np.random.default_rng(0)
    play = [0, 0.2, 0, -2.6, 0, 2.9, 0.8] + rng.normal(0, 0.01, (300, 7)).cumsum(axis=0)
    place, rotation = np.zeros((300, 3)), Rotation.identity(300)
    for angles, axis in zip(play.T, "zyzyzyz", strict=True):
        rotation = rotation * Rotation.from_euler(axis, angles[:, None])
        place = place + rotation.apply([0.03, 0, 0.15])
    poses, wrong = (place, rotation.as_matrix().reshape(-1, 9)), np.array([0, 1, 2, 3, *wrist])
    assert fit_chain(play[:, wrong], *poses)[1] < POOR_CHAIN
    _, error, order = fit_reordered(play, [wrong], *poses)
    assert order.tolist() == [*range(7)]
    assert error < 1e-3
