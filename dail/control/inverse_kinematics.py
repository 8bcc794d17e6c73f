"""The `ik` baseline: a method's own references, followed by an engineer's inverse kinematics.

It is told the simulator's true Jacobian and actuators, and dail is not. An environment offers it
by having `inverse_kinematics(step, opening)`: the action, in its own units, that moves its
effector by `step` in its own frame, and changes its gripper's opening by `opening` metres. Where
the effector has a rotation, a third argument `turn` is the rotation vector to turn it by. With
several effectors, each argument has theirs one after another.
"""

import inspect
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from dail.control.arm import Effector, ReactiveController, Situation
from dail.control.reference import EFFECTOR, BodyController, Reference, Retargeting
from dail.controllers.behaviours import Acting, Behaviour
from dail.controllers.interface import Memory, nested, unnested, zeros
from dail.controllers.wrappers import Viewed
from dail.core.arrays import Array, join, no_longer_than
from dail.envs.making import unwrapped
from dail.geometry.frame import Frame
from dail.geometry.poses import Poses
from dail.robots.robot import Robot
from dail.scenarios.domains import Domain
from dail.scenarios.layout import Layout

_CORRECTION = 0.5  # the share of its lag that the effector makes up in a step


def has_kinematics(domain: Domain) -> bool:
    """Whether the domain's environment offers them, with no wrapper that changes its actions."""
    env = domain.sampler and unwrapped(domain.sampler.robot.env)
    solve = getattr(env, "inverse_kinematics", None)
    if solve is None or domain.spec.sees_pixels:
        return False
    return (
        not any(each.rotation(0) for each in domain.layout.limbs)
        or "turn" in inspect.signature(solve).parameters
    )


@dataclass(frozen=True)
class WithKinematics:
    """A method's `controller` with another body controller, on a robot that has this `layout`."""

    controller: Any  # a `Retargeting`, within any guard and views
    layout: Layout

    def on_robot(self, robot: Robot) -> Behaviour:
        """The behaviour, which drives only this `robot`."""
        return Acting(self._within(self.controller, robot, turns=False))

    def _within(self, controller: Any, robot: Robot, *, turns: bool) -> Any:
        if isinstance(controller, Retargeting):
            return self._solved(controller, robot, turns=turns)
        if isinstance(controller, Viewed) and isinstance(controller.view, Poses):
            turns = all(each.rotation for each in self.layout.hands)
        return replace(controller, inner=self._within(controller.inner, robot, turns=turns))

    def _solved(self, controller: Any, robot: Robot, *, turns: bool) -> Retargeting:
        """Unless it `turns` the hand, keeping that upright is left to the environment's solver."""
        frame = self.layout.frame
        to_own_frame = np.linalg.inv(frame.affine(self.layout.position_dim).matrix)
        to_own_axes = Frame(yaw_degrees=-frame.yaw_degrees).affine(3).matrix
        motions = []
        for effector in controller.body.effectors:
            shared = {each.name: getattr(effector, each.name) for each in fields(Effector)}
            shared |= {} if turns else {"rotation": None}
            motions.append(
                _Motion(
                    **shared,
                    action_dim=0,
                    history=0,
                    to_own_frame=to_own_frame,
                    to_own_axes=to_own_axes,
                )
            )
        return replace(controller, body=TrueKinematics(tuple(motions), controller.body, robot))


@dataclass(frozen=True, kw_only=True)
class _Motion(ReactiveController):
    """Its "action" is what the solver is asked for: a step, a change of the opening, any turn."""

    to_own_frame: np.ndarray
    to_own_axes: np.ndarray

    def drive(self, now: Situation) -> Array:
        size = len(self.to_own_frame)
        motion = now.step + _CORRECTION * (now.error - now.step)
        way = no_longer_than(motion[:, :size], self.error_limit * self.stride) @ self.to_own_frame
        opening = now.error[:, size : self.effector_dim].sum(axis=1, keepdims=True)
        turn = [motion[:, -3:] @ self.to_own_axes] if self.rotation else []
        return join(way, opening, *turn)


@dataclass(frozen=True)
class TrueKinematics:
    """Asks the `simulator`. The controller that it `replaced` still paces the references."""

    effectors: tuple[_Motion, ...]
    replaced: BodyController
    simulator: Robot

    def __getattr__(self, name: str) -> Any:
        return getattr(self.effectors[0], name)  # a source for one effector reads the body as that

    def memory(self, count: int) -> Memory:
        """See `BodyController`."""
        own = zeros(count, {"started": 1})
        for index, each in enumerate(self.effectors):
            own |= nested(f"limb{index}_", each.memory(count))
        return own

    def feasible(self, reference: Reference, state: Array) -> Array:
        """As the method's own controller says, so that the references are the method's own."""
        return self.replaced.feasible(reference, state)

    def follow(self, reference: Reference, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """See `BodyController`."""
        kept = {"started": np.ones_like(memory["started"])}
        rows = []
        for index, (each, target) in enumerate(
            zip(self.effectors, reference.values(), strict=True)
        ):
            row, own = each.follow({EFFECTOR: target}, state, unnested(f"limb{index}_", memory))
            rows.append(np.hsplit(row, len(each.to_own_frame) + np.arange(2)))
            kept |= nested(f"limb{index}_", own)
        ways, openings, turns = map(np.hstack, zip(*rows, strict=True))
        motion = ways, openings if len(rows) > 1 else openings[:, 0], *[turns] * bool(turns.size)
        return self.simulator.spec.from_env_actions(
            self.simulator.inverse_kinematics(*motion)
        ), kept
