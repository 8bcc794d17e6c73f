"""Play on a limited arm: from rest, between nearby poses, wider only as its model proves right."""

from dataclasses import dataclass

import numpy as np

from dail.controllers.behaviours import Decide, Play
from dail.robots.robot import Robot
from dail.safety.arm_limits import ArmLimits
from dail.safety.room import ModelClearance

_FIRST, _WIDEST, _GROWTH = 1.5, 8.0, 1.6  # how far a pose is from home, in the joints' full steps
_SURPRISE = 0.5  # of the way to a pose; an arm that strays more from its model goes no farther
_LEG = 14  # steps from pose to pose
_TRIES = 16


@dataclass(frozen=True)
class GentlePlay:
    """Stands in for `Play` on this `robot`, and is home again after `horizon` steps."""

    robot: Robot
    horizon: int

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes where the robot has just been reset."""
        arm = self.robot.arm
        assert arm
        drive = arm.drive
        joints = drive.joints
        others = Play(drive.mixing.shape[1]).start(count, rng)
        memory = drive.memory(count)
        good = self.robot.states
        home = goal = arm.reading(good)
        reach = np.full((count, 1), _FIRST)
        surprise = np.zeros((count, 1))
        pace = np.ones((count, 1))
        clock = iter(range(self.horizon))

        def decide(_: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal memory, good, goal, reach, surprise, pace
            step = next(clock)
            good = np.where(np.isfinite(self.robot.states), self.robot.states, good)
            sensed = arm.sense(good, memory)
            miss = np.abs(sensed.measured - sensed.late - sensed.offset) / arm.steps
            surprise = np.maximum(surprise, miss[:, :joints].max(axis=1, keepdims=True))
            if step and step % _LEG == 0:
                reach = reach * np.where(surprise < _SURPRISE * reach, _GROWTH, 1 / _GROWTH)
                reach = reach.clip(_FIRST, _WIDEST)
                surprise = 0 * surprise
            if step % _LEG == 0:
                goal = _pose_near(arm, home, reach, rng)
                goal[:, joints:] = (arm.low if step // _LEG % 3 == 2 else arm.high)[joints:]
                pace = np.minimum(rng.uniform(0.6, 1.2, (count, 1)) * reach / _WIDEST, 0.9)
            if self.horizon - step <= _LEG < step:
                goal[:, :joints] = home[:, :joints]
            way = goal - sensed.rest
            steps = np.abs(way / arm.steps)[:, :joints].max(axis=1, keepdims=True)
            way[:, :joints] *= pace / np.maximum(steps, 2 * pace)
            action, memory = drive.send(arm.allowed(way, sensed, good), sensed, others(good)[0])
            return (action.astype(np.float32),) * 2

        return decide


def _pose_near(
    arm: ArmLimits, home: np.ndarray, reach: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """With a model, one in which the hand is no lower than at `home`, and so above the scene."""
    poses = home + reach * arm.steps * rng.uniform(-1, 1, (_TRIES, *home.shape))
    poses = poses.clip(arm.low, arm.high)
    if not isinstance(arm.clearance, ModelClearance):
        return poses[0]
    joints = arm.drive.joints
    chain = arm.clearance.chain
    heights = chain(poses[..., :joints].reshape(-1, joints))[0][:, 2, 3].reshape(_TRIES, -1)
    rises = np.minimum(heights - chain(home[:, :joints])[0][:, 2, 3], 0)
    return poses[rises.argmax(axis=0), range(len(home))]
