"""Identifying an expert's Cartesian controller: a few seconds on one copy of its environment."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dail.control.cartesian.filling import fit_fill
from dail.control.cartesian.fit import (
    fit_arm,
    fit_wrist,
    squared_up,
    sweep_actions,
    with_box,
    with_room,
    without_sway,
)
from dail.control.cartesian.model import CartesianModel, WristModel
from dail.control.gripper.linear import fit_fingers
from dail.control.gripper.model import Fingers
from dail.control.wiring import find_wiring
from dail.controllers.behaviours import OpenLoop
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.evaluation.motion import effector_paths, fast_step, widest_turn
from dail.experience.expert import NEVER_STEPPED, ExpertExperience
from dail.scenarios.layout import Layout

_PLAY_EPISODES = 16
_PLAY_STEPS = 30
_GENTLE = 0.5  # at full strength, a hand that turns is soon at the limits of its wrist
_SWEEP_STEPS = 110  # enough to cross half a metre at a centimetre a step, and to settle
_POOR_ARM = 0.3  # Cartesian controls give about 0.1, and torques or joint speeds over 0.5
_POOR_WRIST = 0.45  # robosuite's OSC gives 0.15 for the turns, and 0.3 for steps that they upset
_TURNING = 0.3  # radians; a hand that turns less in its task only wobbles
_SETTLED = 0.1  # of the farthest that anything was from its last place


@dataclass(frozen=True, kw_only=True)
class CartesianExpert:
    """What is known of an expert whose actions are steps of its effector.

    Attributes:
        duration: The steps that its skill takes.
        stride: Its fast step in play, in its own unit of length.
        lowest: [position_dim], the least that each coordinate of its effector was.
        arm_error: From `fit_arm`.
    """

    arm: CartesianModel
    wrist: WristModel | None
    fingers: Fingers | None
    duration: float
    stride: float
    lowest: np.ndarray
    arm_error: float

    @property
    def is_linear(self) -> bool:
        """Whether every step is linear in the action: no command to the fingers saturates."""
        return self.fingers is None or bool((self.fingers.model.network.input_std == 1).all())


def cartesian_expert(expert: ExpertExperience) -> CartesianExpert | str:
    """The identified expert, or the reason why its actions are not steps of its effector."""
    return expert.once(_identify)


def expert_fill(expert: ExpertExperience) -> Affine:
    """`fit_fill` for such an expert, with all of its effectors."""
    return fit_fill(expert.layout, [*expert.examples, *_short_play(expert)])


def _identify(expert: ExpertExperience) -> CartesianExpert | str:
    if expert.recordings:
        return NEVER_STEPPED
    layout = expert.layout
    play = _own_play(expert)
    arm, error = fit_arm(layout, play)
    wrist, turn_error = fit_wrist(layout, play) if layout.turns_hand else (None, 0.0)
    steady = wrist and turn_error <= _POOR_WRIST and without_sway(arm, wrist)
    is_held = layout.rotation(0) and not wrist  # its turns are not transferred, and still upset it
    if error > (_POOR_WRIST if steady or is_held else _POOR_ARM):
        return f"the expert's actions are not steps of its effector (that model is {error:.0%} off)"
    arm = steady or arm
    arm = squared_up(arm) if steady and expert.whole else arm
    examples = expert.examples
    sweeps = []
    if wrist and turn_error > _POOR_WRIST:
        if widest_turn(layout.hand_rotation, examples) > _TURNING:
            return f"the expert's actions are not turns of its hand ({turn_error:.0%} off)"
        wrist = replace(wrist, gain=0 * wrist.gain)
    if wrist or expert.whole:  # a sweep would run into the other arm
        arm = with_room(arm, layout, [*play, *examples])
    else:
        sweeps = _sweeps(expert, arm)
        arm = with_box(arm, layout, sweeps, [*play, *examples])
    return CartesianExpert(
        arm=arm,
        wrist=wrist,
        fingers=fit_fingers(layout, play, examples) if layout.has_gripper else None,
        duration=float(np.percentile([_duration(layout, each) for each in examples], 75)),
        stride=fast_step(effector_paths(layout, play)),
        lowest=np.concatenate(effector_paths(layout, [*sweeps, *play, *examples])).min(axis=0),
        arm_error=error,
    )


def _short_play(expert: ExpertExperience) -> list[Episode]:
    expert = expert.whole or expert
    behaviours = [expert.domain.play(_GENTLE if expert.layout.turns_hand else 1.0)] * _PLAY_EPISODES
    return expert.episodes("glance", partial(expert.one_each, behaviours, _PLAY_STEPS))


def _own_play(expert: ExpertExperience) -> list[Episode]:
    """With zeros for the actions of other arms, which would seem to move this one by chance."""
    play = _short_play(expert)
    if not expert.whole or (wiring := find_wiring(expert.whole.layout, play)).is_shared:
        return play
    own = wiring.motors == [e.position for e in expert.whole.layout.hands].index(
        expert.layout.hand.position
    )
    return [replace(each, actions=each.actions * own) for each in play]


def _sweeps(expert: ExpertExperience, arm: CartesianModel) -> list[Episode]:
    steps = min(_SWEEP_STEPS, expert.spec.horizon)
    axes = np.eye(expert.layout.position_dim)
    behaviours = [OpenLoop(sweep_actions(arm, way, steps)) for way in (*axes, *-axes)]
    return expert.episodes("sweeps", partial(expert.one_each, behaviours, steps))


def _duration(layout: Layout, episode: Episode) -> int:
    scenes = layout.scenes(episode.states)
    left = np.linalg.norm(scenes - scenes[-1], axis=2).max(axis=1)
    return 1 + int(np.flatnonzero(left >= _SETTLED * left.max())[-1])
