"""Recordings of joint angles and video, with the poses of the hand and the objects added."""

import json
import logging
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from dail.core.errors import InputError
from dail.core.sources import digest, model_sources
from dail.core.specs import Spec
from dail.core.storage import load_arrays, save_arrays
from dail.core.version import __version__
from dail.datasets.conversion import by_index
from dail.datasets.takes import Take
from dail.envs.builtin.mjcf_arm import MjcfArmEnv
from dail.envs.builtin.mjcf_hand import Hand
from dail.envs.builtin.mjcf_model import names
from dail.envs.builtin.mjcf_shape import arm_shape
from dail.perception.footage import Footage, learn_from, tracked
from dail.perception.perception import Perception
from dail.scenarios.file import Scenario
from dail.scenarios.keys import DomainFile, PointFile, SeenFile
from dail.scenarios.seen_objects import gripper_in_metres, picture_sources, sought

log = logging.getLogger(__name__)

_POSE = 12  # columns: a position and a matrix


def with_filmed_poses(
    takes: list[Take], file: DomainFile, scenario: Scenario, hand: Hand, joints: list[int]
) -> tuple[list[Take], DomainFile]:
    """The `takes` in which the objects could be followed, and a table that names the new columns.

    The effector becomes the point between the pads. `joints` are the columns that `hand` takes.
    """
    if not (takes[0].videos and file.gripper):
        raise InputError("has a `camera`, which needs a `gripper`, and LeRobot sets with videos")
    floor = getattr(file, "floor", 0.0)
    path = scenario.resolve(str(file.mjcf))
    point = file.only_effector
    mounted = file.hand and str(scenario.resolve(file.hand))
    twin = MjcfArmEnv(
        str(path), point.position, hand=mounted, scene="pick", grips=True, table_height=floor
    )
    if not (twin.sweep and twin.dail_arm):
        raise InputError(f"has a `camera`, and {path.name} has no arm with fingers to calibrate it")
    order = np.argsort(hand.joints)
    openings, readings = _openings(takes, file, twin, joints)
    episodes = [
        Footage(
            np.c_[hand.positions(take.observations[:, joints])[:, order], opening],
            partial(_frames, take),
        )
        for take, opening in zip(takes, openings, strict=True)
    ]
    inputs = picture_sources(file, scenario) | model_sources(path)
    key = _key(takes, episodes, [__version__, inputs, file.model_dump(mode="json")])
    stored = user_cache_path("dail", ensure_exists=True) / f"filmed-{key}.safetensors"
    if not stored.exists():
        log.info("calibrating the recordings' cameras, and following the objects in their videos")
        own = Perception.blind(arm_shape(twin, readings), floor)
        own = learn_from(own, episodes, sought(file, scenario), np.random.default_rng(0))
        found = {str(index): _columns(own, each) for index, each in enumerate(episodes)}
        lost = {index: each for index, each in found.items() if isinstance(each, str)}
        save_arrays(stored, {k: v for k, v in found.items() if isinstance(v, np.ndarray)}, lost)
    added, lost = load_arrays(stored)
    if not added:
        raise InputError(f"in every episode, {next(iter(lost.values()))}")
    for index, problem in lost.items():
        log.warning("warning: %s is left out: %s", takes[int(index)].name, problem)
    kept = [_with(take, added[str(i)]) for i, take in enumerate(takes) if str(i) in added]
    return kept, _table(file, takes[0].observations.shape[1])


def _openings(
    takes: list[Take], file: DomainFile, twin: Any, joints: list[int]
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each take's [T] gripper readings, and those in the poses of the `twin`'s sweep.

    A joint of the model is read from the column after the arm's: 0 to 100 over its range.
    """
    width = takes[0].observations.shape[1]
    joint = next(
        (e for e in names(twin.model, "joint") if e.removeprefix("hand/") == file.gripper), None
    )
    if joint and max(joints) + 1 < width:
        low, high = twin.model.joint(joint).range
        angles = np.array([each.joint(joint).qpos[0] for each in twin.sweep.poses])
        sign = np.sign(angles[-1] - angles[0])
        shares = (each.observations[:, max(joints) + 1] / 100 for each in takes)
        return [sign * (low + each * (high - low)) for each in shares], sign * angles
    flat = Spec((width,), 0, np.zeros(0), np.zeros(0), 1)
    read = gripper_in_metres(file.with_columns(partial(by_index, take=takes[0])), flat)
    return [read(each.observations)[:, 0] for each in takes], twin.sweep.gaps


def _frames(take: Take) -> Iterator[dict[str, np.ndarray]]:
    for images in zip(*(each.frames() for each in take.videos.values()), strict=True):
        yield dict(zip(take.videos, images, strict=True))


def _key(takes: list[Take], episodes: list[Footage], more: list[Any]) -> str:
    """Of all that the poses follow from. A video counts by its size and its time."""
    videos = [each for take in takes for each in take.videos.values()]
    if missing := [each.path for each in videos if not each.path.is_file()]:
        raise InputError(f"there is no video {missing[0]}; download the dataset's videos too")
    facts = [(str(e), e.path.stat().st_size, e.path.stat().st_mtime) for e in videos]
    return digest(json.dumps([facts, more]).encode(), *(e.channels.tobytes() for e in episodes))


def _columns(own: Perception, episode: Footage) -> np.ndarray | str:
    """[T, columns]: the gap, and the poses of the hand and each object. Or why they are unknown."""
    objects = tracked(own, episode)
    if isinstance(objects, str):
        return objects
    arms = [own.arm.at(each) for each in episode.channels]
    hands = np.array([each.hand for each in arms]) @ own.arm.chain.home
    hands[:, :3, 3] = [each.middle for each in arms]
    poses = np.concatenate([hands[:, None], objects], axis=1)
    rows = np.concatenate([poses[..., :3, 3], poses[..., :3, :3].reshape(len(arms), -1, 9)], axis=2)
    return np.c_[[each.gap for each in arms], rows.reshape(len(arms), -1)]


def _with(take: Take, columns: np.ndarray) -> Take:
    keys = take.keys and (*take.keys, ("filmed", columns.shape[1]))
    return replace(take, observations=np.hstack([take.observations, columns]), keys=keys)


def _table(file: DomainFile, width: int) -> DomainFile:
    starts = iter(range(width + 1, 10**9, _POSE))

    def point(own: PointFile | SeenFile, symmetric: bool) -> PointFile:
        start = next(starts)
        return PointFile(
            position=f"observation[{start}:{start + 3}]",
            rotation=f"observation[{start + 3}:{start + _POSE}]",
            format="matrix",
            symmetric=symmetric,
            offset=own.offset,
            turn_degrees=own.turn_degrees,
        )

    keys: dict[str, Any] = {
        "gripper": f"observation[{width}]",
        "effector": point(file.only_effector, True),
    }
    keys["objects"] = tuple(
        point(e, e.marker is None) if isinstance(e, SeenFile) else e for e in file.objects
    )
    keys["columns"] = file.columns.model_copy(update={"joints": None})
    return file.model_copy(update=keys)
