"""Identifying an arm from a little motion: its joints, its chain, its motors and its stops."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from dail.control.chain.controller import ChainController
from dail.control.chain.joint_control import (
    delay_of,
    holding_action,
    ramp_lags,
    servo_controller,
    top_speed,
)
from dail.control.chain.joints import Joints, find_joints, joints_among, moving_columns
from dail.control.chain.servos import fit_residual, fit_servos
from dail.control.chain.stops import UNKNOWN, find_stops
from dail.control.chain.wrist import find_chain
from dail.control.steps import share_missed, steps_of
from dail.controllers.network import linear_network
from dail.core.arrays import Affine
from dail.core.episodes import Episode, count_steps
from dail.evaluation.motion import effector_paths, fast_step, fast_turn
from dail.geometry.chain import Chain
from dail.safety.drive import Reading
from dail.scenarios.layout import Layout

_FEWEST_JOINTS, _MOST_JOINTS = 4, 12  # fewer are a Cartesian hand's axes, unless they are named
_TURN_WORTH = 2.0  # a usual turn of the hand counts as half a usual step
_TILT_WORTH = 3.0  # one that is only held upright may tilt a little, to keep up
_MOST_UNSEEN = 3.0  # times the speed seen: heavy fingers and gentle play seldom reach the top one
_FASTEST = 1.2  # fast steps; a position servo goes no faster for a far target
_NEAR_START = 50  # steps of play
_LAG_LEFT = 0.5  # of a servo's lag, when the rest is made up for within the limits
_USED = 0.8  # of the speed that the limits allow
_UNSEEN_WORTH = 1e3  # a hand whose rotation is not seen is left to spin about the vertical


def may_be_chain(layout: Layout) -> bool:
    """Whether to try: for an arm in space, or one whose joints and hand's rotation are named."""
    count = layout.spec.action_dim - layout.has_gripper
    is_arm = layout.position_dim == 3 and count >= _FEWEST_JOINTS
    return count <= _MOST_JOINTS and (is_arm or bool(layout.rotation(0) and layout.body.joints))


@dataclass(frozen=True, kw_only=True)
class IdentifiedArm:
    """All that is known of an arm.

    Attributes:
        sees_rotation: Whether any columns showed the hand's rotation.
        servos: With `speeds` and `misses`, from `fit_servos`.
        residual: From `fit_residual`.
        stops: [2, joints], from `find_stops`, in the joints' own units.
        slews: [action_dim], the most that its limits let each target change in a step; or infinity.
    """

    layout: Layout
    joints: Joints
    chain: Chain
    sees_rotation: bool
    servos: Affine
    speeds: np.ndarray
    misses: np.ndarray
    residual: Affine
    stops: np.ndarray
    slews: np.ndarray

    @property
    def history(self) -> int:
        """How many earlier actions the servos' model reads."""
        return (len(self.servos.matrix) - 2 * self.servos.size) // self.layout.spec.action_dim - 1

    @property
    def delay(self) -> int:
        """The steps by which its joints act late."""
        return delay_of(self.servos, self.layout.spec.action_dim, len(self.joints))

    @property
    def lateness(self) -> float:
        """Its `delay`; and its servos' lag, if the limits keep targets from jumping ahead."""
        lag = np.median(ramp_lags(self.servos, len(self.joints)))
        return self.delay + float(_LAG_LEFT * lag * np.isfinite(self.slews).any())

    def arrays(self) -> dict[str, np.ndarray]:
        """What `stored` needs. A column among the robot's own keeps that place in another task."""
        own = self.layout.body.columns
        places = [own.index(c) if c in own else -1 - c for c in self.joints.columns.flat]
        joints = {"joints": np.reshape(places, (-1, 2)), "centre": self.joints.centre}
        return vars(self.chain) | vars(self.servos) | {"speeds": self.speeds} | joints

    @classmethod
    def stored(cls, arrays: Mapping[str, np.ndarray], layout: Layout) -> Self:
        """As much of it as `usual_miss` needs."""
        if "joints" in arrays:
            own = layout.body.columns
            columns = [own[i] if i >= 0 else -1 - i for i in arrays["joints"].flat]
            joints = Joints(np.reshape(columns, (-1, 2)), arrays["centre"])
        else:  # format 1 has only joints that the scenario names
            named = np.array(layout.body.joints)
            joints = Joints(np.c_[named, named], np.zeros(len(named), np.float32))
        chain = Chain(*(arrays[field.name] for field in fields(Chain)))
        return cls(
            **_unfitted(layout, joints, chain, sees_rotation=True)
            | {"servos": Affine(arrays["matrix"], arrays["offset"]), "speeds": arrays["speeds"]}
        )

    def refitted(self, play: Sequence[Episode], rehearsed: Sequence[Episode], history: int) -> Self:
        """With its motors and its stops fitted to these episodes.

        Play soon leaves the poses in which the arm will work, and its inertia is another there.
        """
        layout = self.layout
        motion = [*play, *rehearsed]
        working = [*(each.beginning(_NEAR_START) for each in play), *rehearsed]
        working = working if count_steps(rehearsed) >= count_steps(play) / 2 else motion
        count = len(self.joints)
        inputs, changes = steps_of(motion, self._driven, history)
        speeds = np.percentile(np.abs(changes), 97, axis=0) + 1e-12
        servos, misses = fit_servos(working, self._driven, history, speeds, layout.has_gripper)
        if layout.has_gripper:
            speeds[-1] *= np.clip(top_speed(servos, count) / speeds[-1], 1, _MOST_UNSEEN)
        targets = np.abs(holding_action(servos, len(self.slews)).matrix[:count] / self.slews).max(1)
        allowed = np.divide(_USED, targets, out=np.zeros(count), where=targets > 0)
        speeds[:count] = np.clip(allowed, speeds[:count], _MOST_UNSEEN * speeds[:count])
        pose = self.chain(inputs[:, :count])[0]
        units = speeds[:count]
        stride = fast_step(effector_paths(layout, motion)) + 1e-12
        joints, made, expected = (x[:, :count] / units for x in (inputs, changes, servos(inputs)))
        stops = units * find_stops(joints, made, expected.clip(-1, 1), pose[:, 2, 3] / stride)

        inputs, changes = steps_of(working, self._driven, history)
        steps = (x[:, :count] / units for x in (inputs, changes, servos(inputs)))
        residual = fit_residual(self.chain(inputs[:, :count])[1][:, 2], *steps, speeds=units)
        return replace(
            self, servos=servos, speeds=speeds, misses=misses, residual=residual, stops=stops
        )

    def controller(self, expert_stride: float, motion: Sequence[Episode]) -> ChainController:
        """For paths whose fast step is `expert_stride`, and no faster than in its own `motion`."""
        layout = self.layout
        count = len(self.joints)
        effects = self.chain(self.chain.rest[None])[1][0] * self.speeds[:count]
        step, turn = (np.linalg.norm(each) / np.sqrt(count) for each in np.split(effects, 2))
        turn = (_TURN_WORTH if layout.turns_hand else _TILT_WORTH) * turn + 1e-6
        spin = turn if self.sees_rotation else _UNSEEN_WORTH * turn
        servos = servo_controller(self.servos, self.speeds, self.slews, count)
        poses = [self.chain(self._driven(each.states)[:, :count])[0] for each in motion]
        is_met = np.abs(self.stops / self.speeds[:count]) < UNKNOWN / 2
        return ChainController(
            **chain_readers(layout, self.joints),
            effector_dim=layout.effector.size,
            stride=min(expert_stride, fast_step(effector_paths(layout, motion))),
            action_dim=layout.spec.action_dim,
            history=self.history,
            turn_stride=fast_turn([each[:, :3, :3].reshape(-1, 9) for each in poses]),
            symmetric=layout.is_symmetric,
            chain=self.chain,
            servos=linear_network(servos),
            holding=holding_action(self.servos, layout.spec.action_dim),
            residual=self.residual,
            speeds=self.speeds.astype(np.float32),
            stops=self.stops.astype(np.float32) if is_met.any() else None,
            scales=np.array([step, step, step, turn, turn, spin], np.float32),
            position_dim=layout.position_dim,
            stalled=None if self.delay else ChainController.stalled,  # late fingers seem stalled
        )

    def usual_miss(self, episodes: Sequence[Episode]) -> np.ndarray:
        """The median error of the hand's next step and of any opening's, as shares of those."""
        layout = self.layout
        count = len(self.joints)
        inputs, changes = steps_of(episodes, self._driven, self.history)
        guesses = self.servos(inputs).clip(-_FASTEST * self.speeds, _FASTEST * self.speeds)
        joints = inputs[:, :count]
        before, after = (self.chain(each)[0] for each in (joints, joints + guesses[:, :count]))
        steps = np.concatenate([np.diff(x, axis=0) for x in effector_paths(layout, episodes)])
        pairs = [((after - before)[:, : layout.position_dim, 3], steps)]
        pairs += [(guesses[:, count:], changes[:, count:])] if layout.has_gripper else []
        return np.array([share_missed(*each) for each in pairs])

    @property
    def _driven(self) -> Reading:
        """Reads the joints, and any opening."""
        joints = self.joints.reading(self.layout.spec.state_dim)
        return joints.beside(self.layout.followed[1].read) if self.layout.has_gripper else joints


def chain_readers(layout: Layout, joints: Joints) -> dict[str, Any]:
    """The fields of a `ChainController` that read a state with this `layout`."""
    robot = joints.reading(layout.spec.state_dim).beside(layout.effector)
    return {"robot": robot, "rotation": layout.rotation(0) if layout.turns_hand else None}


def identify(
    layout: Layout, play: Sequence[Episode], history: int, slews: np.ndarray
) -> IdentifiedArm | None:
    """The arm; None if its `play` is not that of a chain of hinges and slides."""
    if not may_be_chain(layout):
        return None
    states = np.vstack([each.states for each in play])
    found = find_joints(layout, play)
    guesses = [found] if found and (len(found) >= _FEWEST_JOINTS or layout.body.joints) else []
    if layout.body.joints:
        named = joints_among(layout.body.joints, states)
        guesses += [named] * (
            not guesses or set(named.columns.flat) != set(guesses[0].columns.flat)
        )
    for joints in guesses:
        others = [each for each in moving_columns(layout, play) if each not in joints.columns]
        values = joints.reading(layout.spec.state_dim)(states)
        if fitted := find_chain(layout, play, values, others):
            chain, order, sees_rotation = fitted
            arm = IdentifiedArm(
                **_unfitted(layout, joints[order], chain, sees_rotation) | {"slews": slews}
            )
            return arm.refitted(play, [], history)
    return None


def _unfitted(layout: Layout, joints: Joints, chain: Chain, sees_rotation: bool) -> dict[str, Any]:
    motors = dict.fromkeys(("servos", "speeds", "misses", "residual", "stops", "slews"))
    return motors | {
        "layout": layout,
        "joints": joints,
        "chain": chain,
        "sees_rotation": sees_rotation,
    }
