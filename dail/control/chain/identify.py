"""Identifying an arm from a little play, where a chain and servos explain it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dail.control.chain.controller import ChainController
from dail.control.chain.servos import fit_servos, servo_controller
from dail.control.chain.upright import (
    hand_reader,
    hand_rotations,
    starts_upright,
    upright_columns,
)
from dail.control.steps import share_missed, steps_of
from dail.controllers.network import linear_network
from dail.core.arrays import Affine, side_by_side
from dail.core.episodes import Episode
from dail.evaluation.motion import effector_paths, fast_step, fast_turn
from dail.geometry.chain import Chain
from dail.geometry.chain_fit import POOR_CHAIN, fit_chain
from dail.scenarios.layout import Layout

_POOR_SERVOS = 0.2  # as a share: servos miss by under 0.1, and torque motors by more
_POOR_JOINT = 0.3  # a table under the hand upsets one or two joints' fit
_MOST_JOINTS = 12
_TURN_WORTH = 2.0  # a usual turn of the hand counts as half a usual step
_TILT_WORTH = 8.0  # one that is only held upright may tilt a little, to keep up


def may_be_chain(layout: Layout) -> bool:
    """Whether the scenario names what `identify` needs: the joints, and the hand's rotation."""
    has_rotation = bool(layout.rotation(0) or upright_columns(layout))
    return has_rotation and 0 < len(layout.body.joints) <= _MOST_JOINTS


@dataclass(frozen=True)
class IdentifiedArm:
    """An identified arm. `servos` and `speeds` are from `fit_servos`; `play` is what they fit."""

    layout: Layout
    chain: Chain
    servos: Affine
    speeds: np.ndarray
    history: int
    play: Sequence[Episode]

    def arrays(self) -> dict[str, np.ndarray]:
        """Its model, to store."""
        return vars(self.chain) | vars(self.servos) | {"speeds": self.speeds}

    def controller(self, expert_stride: float) -> ChainController:
        """Its body controller, for paths whose fast step is `expert_stride`."""
        layout = self.layout
        count = len(self.chain.rest)
        effects = self.chain(self.chain.rest[None])[1][0] * self.speeds[:count]
        step, turn = (np.linalg.norm(each) / np.sqrt(count) for each in np.split(effects, 2))
        worth = _TURN_WORTH if layout.rotation(0) else _TILT_WORTH
        servos = servo_controller(self.servos, self.speeds, layout.spec.action_dim)
        return ChainController(
            **chain_readers(layout),
            effector_dim=layout.effector.size,
            stride=min(expert_stride, fast_step(effector_paths(layout, self.play))),
            action_dim=layout.spec.action_dim,
            history=self.history,
            turn_stride=fast_turn([hand_rotations(layout, each.states) for each in self.play]),
            symmetric=layout.is_symmetric,
            chain=self.chain,
            servos=linear_network(servos),
            speeds=self.speeds.astype(np.float32),
            scales=np.repeat([step, worth * turn + 1e-6], 3).astype(np.float32),
            position_dim=layout.position_dim,
        )

    def usual_miss(self, episodes: Sequence[Episode]) -> np.ndarray:
        """The median error of the hand's next step and of any opening's, as shares of those."""
        layout = self.layout
        count = len(self.chain.rest)
        inputs, changes = steps_of(episodes, _driven(layout), self.history)
        guesses = self.servos(inputs)
        joints = inputs[:, :count]
        before, after = (self.chain(each)[0] for each in (joints, joints + guesses[:, :count]))
        steps = np.concatenate([np.diff(x, axis=0) for x in effector_paths(layout, episodes)])
        pairs = [((after - before)[:, : layout.position_dim, 3], steps)]
        pairs += [(guesses[:, count:], changes[:, count:])] if layout.has_gripper else []
        return np.array([share_missed(*each) for each in pairs])


def chain_readers(layout: Layout) -> dict[str, Any]:
    """The fields of a `ChainController` that read a state with this `layout`."""
    robot = side_by_side(layout.pick(layout.body.joints), layout.effector)
    return {"robot": robot, "rotation": hand_reader(layout)}


def identify(layout: Layout, play: Sequence[Episode], history: int) -> IdentifiedArm | None:
    """The arm; None if its play is not that of a chain of hinges and slides under servos."""
    if not may_be_chain(layout):
        return None
    if not (layout.rotation(0) or starts_upright(layout, np.stack([e.states[0] for e in play]))):
        return None
    grips = layout.has_gripper
    count = len(layout.body.joints)
    servos, speeds, misses = fit_servos(play, _driven(layout), history, grips)
    if misses[:count].mean() > _POOR_SERVOS or misses[:count].max() > _POOR_JOINT:
        return None
    states = np.concatenate([each.states for each in play])
    places = np.pad(layout.position(states), [(0, 0), (0, 3 - layout.position_dim)])
    rotations = hand_rotations(layout, states)
    chain, error = fit_chain(states[:, layout.body.joints], places, rotations)
    return (
        IdentifiedArm(layout, chain, servos, speeds, history, play) if error < POOR_CHAIN else None
    )


def _driven(layout: Layout) -> Affine:
    return side_by_side(layout.pick(layout.body.joints), *(f.read for f in layout.followed[1:]))
