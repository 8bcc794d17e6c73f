"""The `ik` baseline: a method's own references, followed by an engineer's inverse kinematics.

It is told the simulator's true Jacobian and actuators, and dail is not. An environment offers it
by having `inverse_kinematics(step, opening)`: the action, in its own units, that moves its
effector by `step` in its own frame, and changes its gripper's opening by `opening` metres.
"""

from dataclasses import dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np

from dail.envs.batch import Batch
from dail.methods.tracking.controller import ERROR_LIMIT, Tracker
from dail.policies.network import Array, Controller, Memory, length
from dail.scenarios.domains import Domain

_CORRECTION = 0.5  # the share of its lag that the effector makes up in a step
_HARMLESS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


def has_kinematics(domain: Domain) -> bool:
    """Whether the domain's environment offers them, with no wrapper that changes its actions."""
    env: Any = domain.sampler and domain.sampler.batch.env
    while isinstance(env, _HARMLESS):
        env = env.env
    return hasattr(env, "inverse_kinematics") and not domain.spec.sees_pixels


def with_kinematics(controller: Any, domain: Domain) -> Controller:
    """`controller` with another tracker, which drives only the domain's own sampler."""
    to_own_frame = np.linalg.inv(domain.layout.frame_change(domain.layout.position_dim).matrix)
    solver = _Solver(**vars(controller.tracker), batch=domain.live.batch, to_own_frame=to_own_frame)
    return replace(controller, tracker=solver)


@dataclass(frozen=True)
class _Solver(Tracker):
    batch: Batch
    to_own_frame: np.ndarray

    def follow(
        self, state: Array, reference: Array, step: Array, memory: Memory
    ) -> tuple[Array, Memory]:
        size, real = len(self.to_own_frame), self.effector(state)
        motion = step + _CORRECTION * (reference - step - real)
        way, longest = motion[:, :size], ERROR_LIMIT * self.stride
        way = way * (longest / np.maximum(length(way), longest)) @ self.to_own_frame
        openings = (reference - real)[:, size:].sum(axis=1)
        solve = self.batch.inverse_kinematics  # type: ignore[attr-defined]
        actions = np.array(
            [solve(*each) for each in zip(way, openings, range(len(way)), strict=True)]
        )
        return self.batch.spec.from_env_actions(actions), {
            "started": np.ones_like(memory["started"]),
            "robot": self.robot(state),
            "actions": memory["actions"],
        }
