"""Identifying an arm from a little motion: its joints, its chain, its motors and its stops."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, Self

import numpy as np

from dail.control.chain.controller import ChainController
from dail.control.chain.joint_control import (
    holding_action,
    servo_controller,
)
from dail.control.chain.joints import Joints, find_joints, joints_among, moving_columns
from dail.control.chain.motors import Motors, fit_motors
from dail.control.chain.stops import UNKNOWN
from dail.control.chain.wrist import find_chain
from dail.control.steps import share_missed, steps_of
from dail.controllers.network import linear_network
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.evaluation.motion import effector_paths, fast_step, fast_turn
from dail.geometry.chain import Chain
from dail.safety.drive import Reading
from dail.scenarios.layout import Layout

_FEWEST_JOINTS, _MOST_JOINTS = 4, 12  # fewer are a Cartesian hand's axes, unless they are named
_TURN_WORTH = 2.0  # a usual turn of the hand counts as half a usual step
_TILT_WORTH = 3.0  # one that is only held upright may tilt a little, to keep up
_UNSEEN_WORTH = 1e3  # for a turn that is left free: one that is not seen, or has no joint to spare
_MOVING = 0.05  # of a fast step; slower fingers are on a stop, which their model does not know
_FASTEST = 1.2  # fast steps; a position servo goes no faster for a far target


def may_be_chain(layout: Layout) -> bool:
    """Whether to try: for an arm in space, or a planar one whose joints and rotation are named."""
    count = layout.spec.action_dim - layout.has_gripper
    if layout.position_dim == 3:
        return count <= _MOST_JOINTS and (count >= _FEWEST_JOINTS or bool(layout.body.joints))
    return count <= _MOST_JOINTS and bool(layout.rotation(0) and layout.body.joints)


@dataclass(frozen=True)
class IdentifiedArm:
    """An arm with this `layout`. `sees_rotation` if any of its columns showed the hand's."""

    layout: Layout
    joints: Joints
    chain: Chain
    sees_rotation: bool
    motors: Motors

    def refitted(self, play: Sequence[Episode], rehearsed: Sequence[Episode]) -> Self:
        """With its motors fitted to these episodes."""
        read, known = _driven(self.layout, self.joints), self.motors
        motors = fit_motors(
            read, self.chain, play, rehearsed, known.history, known.slews, known.servos
        )
        return replace(self, motors=motors)

    def arrays(self) -> dict[str, np.ndarray]:
        """Its model, to store. A column among the robot's own keeps that place in another task."""
        own = self.layout.body.columns
        places = [own.index(c) if c in own else -1 - c for c in self.joints.columns.flat]
        joints = {"joints": np.reshape(places, (-1, 2)), "centre": self.joints.centre}
        motors = asdict(self.motors.servos) | {"speeds": self.motors.speeds}
        return asdict(self.chain) | motors | joints

    def controller(self, expert_stride: float, motion: Sequence[Episode]) -> ChainController:
        """For paths whose fast step is `expert_stride`, and no faster than in its own `motion`."""
        layout, motors = self.layout, self.motors
        count = len(self.joints)
        effects = self.chain(self.chain.rest[None])[1][0] * motors.speeds[:count]
        step, turn = (np.linalg.norm(each) / np.sqrt(count) for each in np.split(effects, 2))
        turn = (_TURN_WORTH if layout.turns_hand else _TILT_WORTH) * turn + 1e-6
        turn *= 1 if layout.turns_hand or count >= _FEWEST_JOINTS else _UNSEEN_WORTH
        spin = turn if self.sees_rotation else _UNSEEN_WORTH * turn
        read = self.joints.reading(layout.spec.state_dim)
        poses = [self.chain(read(each.states))[0] for each in motion]
        is_met = np.abs(motors.stops / motors.speeds[:count]) < UNKNOWN / 2
        return ChainController(
            **chain_readers(layout, self.joints),
            effector_dim=layout.effector.size,
            stride=min(expert_stride, fast_step(effector_paths(layout, motion))),
            action_dim=layout.spec.action_dim,
            history=motors.history,
            turn_stride=fast_turn([each[:, :3, :3].reshape(-1, 9) for each in poses]),
            symmetric=layout.is_symmetric,
            chain=self.chain,
            servos=linear_network(
                servo_controller(motors.servos, motors.speeds, motors.slews, count)
            ),
            holding=holding_action(motors.servos, layout.spec.action_dim),
            residual=motors.residual,
            speeds=motors.speeds.astype(np.float32),
            stops=motors.stops.astype(np.float32) if is_met.any() else None,
            scales=np.array([step, step, step, turn, turn, spin], np.float32),
            position_dim=layout.position_dim,
            stalled=None if motors.delay else ChainController.stalled,  # late fingers seem stalled
        )


def identify(
    layout: Layout, play: Sequence[Episode], history: int, slews: np.ndarray
) -> IdentifiedArm | None:
    """The arm; None if its `play` is not that of a chain of hinges and slides.

    `history` and `slews` are as `Motors` has them.
    """
    if not may_be_chain(layout):
        return None
    states = np.vstack([each.states for each in play])
    found = find_joints(layout, play)
    guesses = [found] if found and (len(found) >= _FEWEST_JOINTS or layout.body.joints) else []
    if layout.body.joints and not (found and set(found.columns.flat) == set(layout.body.joints)):
        guesses.append(joints_among(layout.body.joints, states))
    for joints in guesses:
        others = [each for each in moving_columns(layout, play) if each not in joints.columns]
        values = joints.reading(layout.spec.state_dim)(states)
        if fitted := find_chain(layout, play, values, others):
            joints = joints[fitted.order]
            motors = fit_motors(_driven(layout, joints), fitted.chain, play, [], history, slews)
            return IdentifiedArm(layout, joints, fitted.chain, fitted.sees_rotation, motors)
    return None


def chain_readers(layout: Layout, joints: Joints) -> dict[str, Any]:
    """The fields of a `ChainController` that read a state with this `layout`."""
    robot = joints.reading(layout.spec.state_dim).beside(layout.effector)
    return {"robot": robot, "rotation": layout.rotation(0) if layout.turns_hand else None}


def stored_joints(arrays: Mapping[str, np.ndarray], layout: Layout) -> Joints:
    """Those of `IdentifiedArm.arrays`, in this `layout`; or else those that it names."""
    if "joints" not in arrays:
        named = layout.body.joints
        return Joints(np.c_[named, named], np.zeros(len(named), np.float32))
    own = layout.body.columns
    columns = [own[i] if i >= 0 else -1 - i for i in arrays["joints"].flat]
    return Joints(np.reshape(columns, (-1, 2)), arrays["centre"])


def chain_miss(
    arrays: Mapping[str, np.ndarray], layout: Layout, episodes: Sequence[Episode]
) -> np.ndarray:
    """The median error of the hand's next step and of any opening's, as shares of those steps.

    The model is that of `IdentifiedArm.arrays`.
    """
    chain = Chain(*(arrays[field.name] for field in fields(Chain)))
    servos = Affine(arrays["matrix"], arrays["offset"])
    count = len(chain.rest)
    history = (len(servos.matrix) - 2 * servos.size) // layout.spec.action_dim - 1
    inputs, changes = steps_of(episodes, _driven(layout, stored_joints(arrays, layout)), history)
    guesses = servos(inputs).clip(-_FASTEST * arrays["speeds"], _FASTEST * arrays["speeds"])
    joints = inputs[:, :count]
    before, after = (chain(each)[0] for each in (joints, joints + guesses[:, :count]))
    steps = np.concatenate([np.diff(x, axis=0) for x in effector_paths(layout, episodes)])
    pairs = [((after - before)[:, : layout.position_dim, 3], steps)]
    if layout.has_gripper:
        moving = np.abs(changes[:, -1]) > _MOVING * arrays["speeds"][-1]
        rows = moving if moving.any() else ~moving
        pairs.append((guesses[rows, count:], changes[rows, count:]))
    return np.array([share_missed(*each) for each in pairs])


def _driven(layout: Layout, joints: Joints) -> Reading:
    """Reads the joints, and any opening."""
    read = joints.reading(layout.spec.state_dim)
    return read.beside(layout.followed[1].read) if layout.has_gripper else read
