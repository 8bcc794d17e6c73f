"""Reaching, pushing and writing for the planar arm, each on a batch of episodes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dail.envs.builtin.arm import PUCK_RADIUS, TIP_RADIUS, Arm, Physics

Observations = dict[str, np.ndarray]
_MAX_DRAWS = 10_000


def _polar(radius: Any, angle: Any) -> np.ndarray:
    return radius * np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def _in_ring(rng: np.random.Generator, inner: float, outer: float) -> np.ndarray:
    return _polar(rng.uniform(inner, outer), rng.uniform(-np.pi, np.pi))


class Reach:
    """Bring the tip within 2 cm of the goal.

    `goals` is "anywhere", "walls" (on the axes) or "corners" (on the diagonals). Unless the arm's
    `tip_observed`, no column says where the tip is: a task whose achieved goal it would be has
    zeros there, and minus its distance from the goal, in metres, as the reward.
    """

    tolerance = 0.02
    has_puck = False
    achieves_with_tip = True
    marker_count = 1

    def __init__(self, arm: Arm, goals: str = "anywhere") -> None:
        self.arm, self.goal_layout = arm, goals
        self.physics = Physics(arm, puck=self.has_puck, markers=self.marker_count)

    def reset(self, rngs: Sequence[np.random.Generator]) -> Observations:
        """Start an episode for each generator, and return their observations."""
        positions, goals = zip(*(self._start(rng) for rng in rngs), strict=True)
        self.state, self.goals = self.physics.at_rest(np.array(positions)), np.array(goals)
        return self._shown(self._observe())

    def step(self, actions: np.ndarray) -> tuple[Observations, np.ndarray, Observations]:
        """Observations, rewards and info entries."""
        self.state = self.physics.step(self.state, actions)
        observations = self._observe()
        info = self._judge(observations["achieved_goal"])
        rewards = self.reward(observations["achieved_goal"], self.goals, info)
        if self._hides_achieved_goal:
            rewards = -np.linalg.norm(observations["achieved_goal"] - self.goals, axis=-1)
        return self._shown(observations), rewards, info

    def reward(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> np.ndarray:
        """0 where the [..., 2] goals are within the tolerance of each other, and -1 elsewhere."""
        return (np.linalg.norm(achieved - desired, axis=-1) < self.tolerance) - 1.0

    def markers(self) -> np.ndarray:
        """[marker_count, 2] places to draw for the first episode."""
        return self.goals[:1]

    @property
    def _hides_achieved_goal(self) -> bool:
        return self.achieves_with_tip and not self.arm.tip_observed

    def _shown(self, observations: Observations) -> Observations:
        if self.has_puck and not self.arm.tip_observed:
            without_tip = np.delete(observations["observation"], [-6, -5, -2, -1], axis=1)
            observations = observations | {"observation": without_tip}
        if self._hides_achieved_goal:
            observations = observations | {"achieved_goal": np.zeros_like(self.goals)}
        return observations

    def _judge(self, achieved: np.ndarray) -> Observations:
        return {"is_success": self.reward(achieved, self.goals, None) == 0}

    def _start(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        poses = np.random.default_rng(rng.integers(2**31))  # a seed's scene is the same for any arm
        for _ in range(_MAX_DRAWS):
            start = self._draw(rng, poses.uniform(-np.pi, np.pi, self.arm.links))
            if start is not None:
                return start
        raise ValueError(f"no start pose fits this task with {self.arm}")

    def _draw(
        self, rng: np.random.Generator, angles: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Positions and a goal for these joint angles, or None to draw again."""
        if self.goal_layout == "anywhere":
            return angles, _in_ring(rng, 0.05, 0.27)
        quarter = rng.integers(4) + 0.5 * (self.goal_layout == "corners")
        return angles, _polar(rng.choice([0.15, 0.2, 0.25]), quarter * np.pi / 2)

    def _observe(self) -> Observations:
        positions, velocities = self.physics.split(self.state)
        angles = positions[:, : self.arm.links]
        columns = [np.cos(angles), np.sin(angles)]
        if self.arm.velocities:
            columns.append(0.3 * velocities[:, : self.arm.links])
        return {
            "observation": np.hstack(columns),
            "achieved_goal": self.arm.tip(angles),
            "desired_goal": self.goals.copy(),
        }


class ReachBesidePuck(Reach):
    """Reaching in the pushing scene: the observation adds tip, puck and 3 (puck - tip)."""

    has_puck = True

    def _draw(
        self, rng: np.random.Generator, angles: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        puck = _in_ring(rng, 0.12, 0.21)
        if np.linalg.norm(puck - self.arm.tip(angles)) < PUCK_RADIUS + TIP_RADIUS + 0.01:
            return None
        start = super()._draw(rng, angles)
        return start and (np.concatenate([angles, puck]), start[1])

    def _observe(self) -> Observations:
        observations = super()._observe()
        tip, puck = observations["achieved_goal"], self.state[:, 1 + self.arm.links :][:, :2]
        columns = [observations["observation"], tip, puck, 3 * (puck - tip)]
        return observations | {"observation": np.hstack(columns)}


class Push(ReachBesidePuck):
    """Push the puck within 2.5 cm of a goal that starts 5 to 10 cm from it."""

    tolerance = 0.025
    achieves_with_tip = False

    def _draw(
        self, rng: np.random.Generator, angles: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        start = super()._draw(rng, angles)
        if start is None:
            return None
        goal = start[0][-2:] + _in_ring(rng, 0.05, 0.10)
        return (start[0], goal) if 0.09 < np.linalg.norm(goal) < 0.23 else None

    def _observe(self) -> Observations:
        observations = super()._observe()
        return observations | {"achieved_goal": observations["observation"][:, -4:-2].copy()}


class Write(Reach):
    """Write a C, 10 cm tall, through seven waypoints in order.

    The pen starts near the first waypoint and the goal is the last. No observation shows the
    others, or how many are passed: only a trained policy knows the stroke.
    """

    tolerance = 0.02
    marker_count = 7
    _radius, _first, _last, _pace = 0.05, np.radians(45), np.radians(315), np.radians(18)
    _arc = _polar(_radius, np.linspace(_first, _last, marker_count))
    stroke = _arc - _arc[-1]

    def reset(self, rngs: Sequence[np.random.Generator]) -> Observations:
        """Start with the pen at the first waypoint."""
        observations = super().reset(rngs)
        self.pen = self._observe()["achieved_goal"]
        self.passed = np.ones(len(rngs), int)  # the pen starts on the first
        return observations

    def reward(self, achieved: np.ndarray, desired: np.ndarray, info: Any) -> np.ndarray:
        """Minus the pen's distance, in radii, from a little further along the stroke."""
        return -np.asarray(info["stroke_error"])

    def markers(self) -> np.ndarray:
        """The first episode's waypoints, [7, 2], in metres."""
        return self.goals[0] + self.stroke

    def _judge(self, achieved: np.ndarray) -> Observations:
        waypoint = self.goals + self.stroke[np.minimum(self.passed, self.marker_count - 1)]
        self.passed += np.linalg.norm(waypoint - achieved, axis=-1) < self.tolerance
        centre = self.goals - self._arc[-1]
        x, y = (self.pen - centre).T
        ahead = np.clip(np.arctan2(y, x) % (2 * np.pi) + self._pace, self._first, self._last)
        error = np.linalg.norm(centre + _polar(self._radius, ahead) - achieved, axis=-1)
        self.pen = achieved.copy()
        return {
            "is_success": self.passed >= self.marker_count,
            "stroke_error": error / self._radius,
        }

    def _draw(
        self, rng: np.random.Generator, angles: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray] | None:
        goal = self.arm.tip(angles) + _in_ring(rng, 0, 0.012) - self.stroke[0]
        return (angles, goal) if 0.13 < np.linalg.norm(goal - self._arc[-1]) < 0.22 else None


TASKS = {"reach": Reach, "reach-beside-puck": ReachBesidePuck, "push": Push, "write": Write}
