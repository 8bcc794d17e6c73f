"""Play on a limited arm: from rest, between nearby poses, wider only as its model proves right."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist

from dail.controllers.behaviours import Decide, Play
from dail.robots.careful import CarefulRobot
from dail.robots.robot import Robot
from dail.safety.room import FittedClearance, ModelClearance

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
        good = start = self.robot.states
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
                poses = home + reach * arm.steps * rng.uniform(-1, 1, (_TRIES, *home.shape))
                goal = _clearest(self.robot, poses.clip(arm.low, arm.high), start)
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


def _clearest(robot: Robot, poses: np.ndarray, start: np.ndarray) -> np.ndarray:
    """For each episode that began in `start`, one of [tries, episodes, channels] `poses`.

    With a model, one in which the hand is no lower than at first, and so above the scene. With
    several arms, one in which they are no nearer each other.
    """
    arm = robot.arm
    assert arm
    joints = arm.drive.joints
    home = arm.reading(start)[:, :joints]
    arms = robot.care.arms if isinstance(robot, CarefulRobot) else 1
    if isinstance(arm.clearance, ModelClearance):
        chain = arm.clearance.chain
        heights = chain(poses[..., :joints].reshape(-1, joints))[0][:, 2, 3].reshape(_TRIES, -1)
        gains = heights - chain(home)[0][:, 2, 3]
    elif isinstance(arm.clearance, FittedClearance) and arms > 1:
        tried = np.concatenate([home[None], poses[..., :joints]]).swapaxes(0, 1)
        places = arm.clearance.places(tried, home, arm.effector(start))
        distances = np.apply_along_axis(lambda e: pdist(e.reshape(arms, -1)).min(), 2, places).T
        gains = distances[1:] - distances[0]
    else:
        return poses[0]
    return poses[np.minimum(gains, 0).argmax(axis=0), range(len(home))]
