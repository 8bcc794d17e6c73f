"""The parts that need no simulator, on drawn images."""

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

cv = pytest.importorskip("cv2")

from dail.core.errors import InputError  # noqa: E402
from dail.perception.arm_shape import Posture, moved  # noqa: E402
from dail.perception.camera import Camera  # noqa: E402
from dail.perception.colours import own_colours, read_picture  # noqa: E402
from dail.perception.finder import upright  # noqa: E402
from dail.perception.keys import Fault  # noqa: E402
from dail.perception.marked import Marked  # noqa: E402
from dail.perception.solids import BOX, painted_object  # noqa: E402
from dail.perception.tracking import Track  # noqa: E402
from dail.perception.view import View  # noqa: E402

TURN = Rotation.from_euler("x", 135, degrees=True).as_matrix()
CAMERA = Camera(TURN, np.array([0, -0.4, 0.4]), 600.0, np.array([322.0, 236.0]), -0.1)
RED, TABLE, GREY = (190, 30, 30), (170, 150, 120), (70, 70, 70)
CUBE = BOX * 0.02


def drawn(*solids):
    """Of (corners, colour) pairs, the farthest first."""
    image = np.full((4 * 480, 4 * 640, 3), TABLE, np.uint8)
    for corners, colour in solids:
        pixels = (4 * CAMERA.project(corners) + 1.5).round().astype(np.int32)
        cv.fillConvexPoly(image, cv.convexHull(pixels), colour)
    return cv.resize(image, (640, 480), interpolation=cv.INTER_AREA)


def view(*cubes, hand=(0.2, 0, 0.2), gap=0.08, cover=()):
    """Two fingers that close along x; `cover` is a part of the arm too."""
    pieces = [BOX * [0.004, 0.008, 0.02] + hand + [s * (gap / 2 + 0.004), 0, 0.01] for s in (1, -1)]
    pieces = np.array([*pieces, *cover])
    arm = Posture(pieces, upright(hand, 0), np.array(hand), np.eye(3)[0], gap, None, None)
    solids = [(moved(each, CUBE), RED) for each in cubes] + [(each, GREY) for each in pieces]
    return View(CAMERA, drawn(*solids), None, arm, 0.06)


def lying(x, y, yaw=0.0):
    return upright([x, y, 0.02], yaw)


@pytest.fixture(scope="module")
def finder():
    seen = view(lying(0.05, 0.02, 0.4))
    colours = own_colours(np.array([RED]), [seen.image], np.random.default_rng(0))
    return painted_object(colours, [seen], 0.0, "it", "it")


def tracking(finder, *views):
    track = Track(finder, 0.0)
    for each in views:
        track.update([each], [])
    return track


def test_a_camera_projects_as_opencv_does_and_its_rays_lead_back():
    points = np.random.default_rng(0).uniform(-0.15, 0.15, (20, 3)) * [1, 1, 0]
    matrix = np.array([[600, 0, 322], [0, 600, 236], [0, 0, 1.0]])
    pose = cv.Rodrigues(TURN)[0], -TURN @ CAMERA.position
    pixels = cv.projectPoints(points, *pose, matrix, np.array([-0.1, 0, 0, 0]))[0].reshape(-1, 2)
    np.testing.assert_allclose(CAMERA.project(points), pixels, atol=1e-6)
    np.testing.assert_allclose(CAMERA.at_height(pixels, 0), points, atol=1e-6)


def test_one_outline_gives_a_size_and_then_a_place_and_a_turn(finder):
    np.testing.assert_allclose(np.ptp(finder.corners, axis=0), 0.04, atol=0.002)
    (pose,) = finder.search(view(lying(-0.1, 0.08, 0.3 + np.pi / 2)), 0.0)
    np.testing.assert_allclose(pose[:3, 3], [-0.1, 0.08, 0.02], atol=0.002)
    assert np.arctan2(pose[1, 0], pose[0, 0]) == pytest.approx(0.3, abs=0.05)


def test_an_object_behind_the_arm_is_kept_and_one_that_is_gone_is_lost(finder):
    cube = lying(0, 0)
    track = tracking(finder, view(cube), *[view(cube, cover=[BOX * 0.035 + [0, -0.1, 0.12]])] * 8)
    assert not track.fault and np.abs(track.pose - cube)[:3, 3].max() < 0.002
    track.update([view(cube, lying(0.15, -0.05), cover=[BOX * 0.035 + [0, -0.1, 0.12]])], [])
    assert np.abs(track.pose - cube)[:3, 3].max() < 0.002  # and not its double
    assert tracking(finder, view(cube), *[view()] * 8).fault == Fault.MISSING
    assert tracking(finder, view(cube, lying(0.1, 0))).fault == Fault.ALIKE


@pytest.mark.parametrize("is_held", [True, False])
def test_it_rises_with_the_fingers_only_if_they_hold_it(finder, is_held):
    """The fingers stop a little wide, as those with pads do, and as those that miss do."""
    hand = np.array([0, 0, 0.02])
    views = [view(lying(0, 0), hand=hand, gap=gap) for gap in (0.08, 0.06, 0.047, 0.047)]
    for rise in np.arange(1, 13) * 0.005:
        cube = upright(hand + [0, 0, rise * is_held], 0)
        views.append(view(cube, hand=hand + [0, 0, rise], gap=0.047))
    track = tracking(finder, *views)
    np.testing.assert_allclose(track.pose[:3, 3], cube[:3, 3], atol=0.003)
    track.update([view(lying(0.03, 0.01), hand=hand + [0, 0, 0.06], gap=0.01)], [])
    track.update([view(lying(0.03, 0.01), hand=hand + [0, 0, 0.06], gap=0.01)], [])
    np.testing.assert_allclose(track.pose[:3, 3], [0.03, 0.01, 0.02], atol=0.003)


@pytest.mark.parametrize("family", ["4X4_50", "6X6_250", "APRILTAG_36h11"])
def test_a_marker_gives_the_whole_pose(family):
    markers = cv.aruco.getPredefinedDictionary(getattr(cv.aruco, f"DICT_{family}"))
    cells = cv.aruco.generateImageMarker(markers, 7, markers.markerSize + 2)
    step = 0.05 / len(cells)

    def seen(pose):
        tiles = [(BOX * [0.032, 0.032, 0] + [0, 0, 0.03], (255, 255, 255))]
        for row, column in np.argwhere(cells == 0) - (len(cells) - 1) / 2:
            tiles.append(
                (step * (BOX * [0.5, 0.5, 0] + [column, -row, 0]) + [0, 0, 0.03], (0, 0, 0))
            )
        image = drawn(*((moved(pose, corners), colour) for corners, colour in tiles))
        return View(CAMERA, cv.GaussianBlur(image, (3, 3), 0.6), None, view().arm, 0.06)

    finder = Marked.measured(7, 0.05, [seen(upright([0, 0, 0.03], 1))], 0.0, "it")
    tilted = upright([0.05, 0.02, 0.08], 2.5)
    tilted[:3, :3] = Rotation.from_euler("x", 0.4).as_matrix() @ tilted[:3, :3]
    for pose in (upright([-0.1, 0.05, 0.03], -2), tilted):
        (found,) = finder.search(seen(pose), 0.0)
        np.testing.assert_allclose(found[:3, 3], pose[:3, 3], atol=0.006)
        np.testing.assert_allclose(found[:3, :3], pose[:3, :3], atol=0.05)


@pytest.mark.parametrize("crop", [np.s_[165:280, 265:380], np.s_[195:256, 296:349]])
@pytest.mark.parametrize(("mode", "suffix"), [("RGB", "jpg"), ("RGBA", "png"), ("P", "gif")])
def test_a_picture_gives_the_object_without_its_shadow(tmp_path, mode, suffix, crop):
    shadow = BOX * [0.03, 0.02, 0] + [0.02, 0, 0], tuple(each // 2 for each in TABLE)
    picture = Image.fromarray(drawn(shadow, (moved(lying(0, 0), CUBE), RED))[crop])
    picture.convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / f"cube.{suffix}")
    assert (np.abs(read_picture(tmp_path / f"cube.{suffix}") - RED).max(axis=1) < 40).mean() > 0.85


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda path: None, "dail look"),
        (lambda path: path.write_text("cube"), "is no picture"),
        (lambda path: Image.new("RGB", (40, 40), TABLE).save(path), "nothing stands out"),
        (lambda path: Image.new("RGB", (5000, 40)).save(path), "crop it"),
    ],
)
def test_bad_pictures(tmp_path, write, cause):
    write(tmp_path / "cube.png")
    with pytest.raises(InputError, match=cause):
        read_picture(tmp_path / "cube.png")


def test_a_neighbour_that_the_crop_cuts_off_is_not_the_object(tmp_path):
    blue = (30, 60, 200)
    image = drawn((moved(lying(0.02, 0.05), CUBE), blue), (moved(lying(0, 0), CUBE), RED))
    Image.fromarray(image[175:280, 265:380]).save(tmp_path / "cube.png")
    colours = read_picture(tmp_path / "cube.png")
    assert (np.abs(image[175, 265:380] - blue).max(axis=1) < 40).any()
    assert (np.abs(colours - blue).max(axis=1) < 40).mean() < 0.01
