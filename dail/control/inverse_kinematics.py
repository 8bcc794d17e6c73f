"""The `ik` baseline: a method's own references, followed by an engineer's inverse kinematics.

It is told the simulator's true Jacobian and actuators, and dail is not. An environment offers it
by having `inverse_kinematics(step, opening)`: the action, in its own units, that moves its
effector by `step` in its own frame, and changes its gripper's opening by `opening` metres. Where
the effector has a rotation, a third argument `turn` is the rotation vector to turn it by.
"""

import inspect
from dataclasses import dataclass, fields, replace
from typing import Any

import gymnasium as gym
import numpy as np

from dail.control.learned.controller import ERROR_LIMIT, Tracker
from dail.controllers.behaviours import Acting, Behaviour
from dail.controllers.interface import Controller
from dail.core.arrays import Array, length
from dail.geometry.frame import Frame
from dail.geometry.poses import Posed
from dail.robots.robot import Batch
from dail.scenarios.domains import Domain
from dail.scenarios.layout import Layout

_CORRECTION = 0.5  # the share of its lag that the effector makes up in a step
_HARMLESS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)


def has_kinematics(domain: Domain) -> bool:
    """Whether the domain's environment offers them, with no wrapper that changes its actions."""
    env: Any = domain.sampler and domain.sampler.batch.env
    while isinstance(env, _HARMLESS):
        env = env.env
    solve = getattr(env, "inverse_kinematics", None)
    if solve is None or domain.spec.sees_pixels:
        return False
    return not domain.layout.rotation(0) or "turn" in inspect.signature(solve).parameters


@dataclass(frozen=True)
class WithKinematics:
    """The behaviour of `controller` with another tracker, on a robot that has this `layout`."""

    controller: Controller
    layout: Layout

    def on_batch(self, batch: Batch) -> Behaviour:
        """For the environments of `batch`, in whichever process they are."""
        return Acting(with_kinematics(self.controller, self.layout, batch))


def with_kinematics(
    controller: Any, layout: Layout, batch: Batch, turns: bool = False
) -> Controller:
    """`controller` with another tracker, which drives only the environments of `batch`.

    Unless it `turns` the hand, keeping that upright is left to the environment's own solver.
    """
    if isinstance(controller, Posed):
        inner = with_kinematics(controller.inner, layout, batch, bool(layout.rotations[0]))
        return replace(controller, inner=inner)
    tracker = controller.tracker
    shared = {field.name: getattr(tracker, field.name) for field in fields(Tracker)}
    solver = _Solver(
        **(shared if turns else shared | {"rotation": None}),
        learned=tracker,
        batch=batch,
        to_own_frame=np.linalg.inv(layout.frame_change(layout.position_dim).matrix),
        to_own_axes=Frame(yaw_degrees=-layout.frame.yaw_degrees).affine(3).matrix,
    )
    return replace(controller, tracker=solver)


@dataclass(frozen=True, kw_only=True)
class _Solver(Tracker):
    learned: Tracker  # it paces the references, which are then the method's own
    batch: Batch
    to_own_frame: np.ndarray
    to_own_axes: np.ndarray

    def feasible(self, state: Array, way: Array, turn: Array) -> Array:
        return self.learned.feasible(state, way, turn)

    def drive(
        self, state: Array, robot: Array, change: Array, actions: Array, error: Array, step: Array
    ) -> Array:
        size, motion = len(self.to_own_frame), step + _CORRECTION * (error - step)
        way, longest = motion[:, :size], ERROR_LIMIT * self.stride
        way = way * (longest / np.maximum(length(way), longest)) @ self.to_own_frame
        given = [way, error[:, size : self.effector_dim].sum(axis=1)]
        given += [motion[:, -3:] @ self.to_own_axes] if self.rotation else []
        found = self.batch.inverse_kinematics(*given)  # type: ignore[attr-defined]
        return self.batch.spec.from_env_actions(found)
