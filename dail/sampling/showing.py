"""Showing an arm's fingers to its cameras: it stops above the table, and opens or shuts them."""

from collections.abc import Iterator

import numpy as np

from dail.geometry.chain import Chain
from dail.robots.robot import Robot
from dail.safety.arm_limits import ArmLimits

SECONDS = 58  # of motion, at most
_POSES = 30
_SPREAD = 0.4  # of the hand's distance from the base
_TILT, _TWIST = 0.3, 1.0  # radians
_PACE = 0.9  # of the speed limit
_SETTLING, _LONGEST_WAIT = 0.16, 2.0  # seconds
_DELAY = 0.12  # seconds by which the readings may be late
_STILL = 0.03  # of a full step


def show_fingers(
    robot: Robot, period: float, ends_episodes: bool, rng: np.random.Generator
) -> Iterator[None]:
    """Move a limited arm with a model, which has just been reset, and end where it began.

    It yields twice in each pose, when all is still: before and after the fingers move.

    Args:
        period: Seconds in a step.
        ends_episodes: Whether the robot must be reset when it says that its time is up.
    """
    assert robot.arm
    arm = robot.arm
    count = arm.drive.joints
    memory = arm.drive.memory(1)
    home = arm.reading(robot.states)[0, :count]
    steps = 0

    def go(pose: np.ndarray, is_open: bool) -> None:
        nonlocal memory, steps
        goal = np.append(pose, (arm.high if is_open else arm.low)[count:])
        fingers = np.full((1, arm.drive.mixing.shape[1]), 1.0 if is_open else -1.0)
        still = 0
        for tick in range(round(_LONGEST_WAIT / period)):
            before = robot.states
            sensed = arm.sense(before, memory)
            # The command is not corrected for sag, since the pose that is reached is measured.
            way = goal - np.where(arm.drive.absolute, sensed.command, sensed.rest)
            way[:, :count] *= _PACE / max(np.abs(way / arm.steps)[0, :count].max(), 1.5 * _PACE)
            action, memory = arm.drive.send(arm.allowed(way, sensed, before), sensed, fingers)
            step = robot.step(action.astype(np.float32), np.ones(1, bool))
            steps += 1
            if ends_episodes and (step.terminated[0] or step.truncated[0]):
                robot.reset([0])
                memory = arm.drive.memory(1)
            moved = np.abs(arm.reading(robot.states) - arm.reading(before)) / arm.steps
            is_there = np.abs(way / arm.steps)[0, :count].max() < 0.2
            still = still + 1 if is_there and moved.max() < _STILL else 0
            if still * period >= _SETTLING and tick * period > _SETTLING + _DELAY:
                return

    try:
        is_open = True
        for pose in _poses(arm, home, rng):
            if steps * period > SECONDS - 3 * _LONGEST_WAIT:
                break
            go(pose, is_open)
            yield
            is_open = not is_open
            go(pose, is_open)
            yield
        go(home, True)
    finally:
        robot.hold()


def _poses(arm: ArmLimits, home: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """A short tour around `home`, with the hand no lower, and so above the scene."""
    chain: Chain = arm.clearance.chain  # type: ignore[union-attr]
    count = len(home)
    start = chain(home[None])[0][0]
    spread = _SPREAD * chain.lever(home)
    places = start[:3, 3] + spread * rng.uniform([-1, -1, 0.05], [1, 1, 0.9], (4 * _POSES, 3))
    turns = rng.uniform(-1, 1, places.shape) * [_TILT, _TILT, _TWIST]
    poses = np.tile(home, (len(places), 1)).astype(float)
    for _ in range(20):
        hands, jacobians = chain(poses)
        turned = np.cross(start[:3, :3].T, hands[:, :3, :3].mT).sum(axis=1) / 2
        jacobians[:, 3:] *= spread / 2
        wanted = np.c_[places - hands[:, :3, 3], spread / 2 * (np.sin(turns) - turned)]
        change = (np.linalg.pinv(jacobians, 0.03) @ wanted[..., None])[..., 0].clip(-0.2, 0.2)
        poses = (poses + change).clip(arm.low[:count], arm.high[:count])
    assert arm.clearance
    is_good = arm.clearance(poses[None], home[None], start[None, :3, 3])[0] >= 0
    is_good &= chain(poses)[0][:, 2, 3] >= start[2, 3]
    left, tour = list(poses[is_good][:_POSES]), [home]
    while left:
        tour.append(left.pop(int(np.abs(np.array(left) - tour[-1]).max(axis=1).argmin())))
    return tour
