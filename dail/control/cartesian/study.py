"""Studying the expert for `direct`: a few seconds on one copy of its environment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dail.control.cartesian.fit import (
    Sweep,
    fill_inputs,
    fit_arm,
    fit_fill,
    fit_wrist,
    with_box,
    with_floor,
    with_room,
    without_sway,
)
from dail.control.gripper.linear import fit_fingers
from dail.controllers.behaviours import Play
from dail.core.arrays import Affine
from dail.core.episodes import Episode, transitions
from dail.evaluation.motion import effector_paths, fast_step, widest_turn
from dail.references.direct.source import Arm, Fingers, Wrist
from dail.scenarios.layout import Layout

if TYPE_CHECKING:
    from dail.experience.workspace import Workspace

_PLAY_EPISODES, _PLAY_STEPS = 16, 30
_GENTLE = 0.5  # at full strength, a hand that turns is soon at the limits of its wrist
_SWEEP_STEPS = 110  # enough to cross half a metre at a centimetre a step, and to settle
_POOR_ARM = 0.3  # Cartesian controls give about 0.1, and torques or joint speeds over 0.5
_POOR_WRIST = 0.45  # robosuite's OSC gives 0.15 for the turns, and 0.3 for steps that they upset
_TURNING = 0.3  # radians; a hand that turns less in its task only wobbles
_SETTLED = 0.1  # of the farthest that anything was from its last place


@dataclass(frozen=True)
class Study:
    """What is known of an expert whose actions are steps of its effector.

    `duration` is the steps that its skill takes, `stride` its fast step in play, `lowest` the
    least that each coordinate of its effector was, and `arm_error` is from `fit_arm`.
    """

    arm: Arm
    fingers: Fingers | None
    fill: Affine
    duration: float
    stride: float
    lowest: np.ndarray
    arm_error: float
    wrist: Wrist | None = None

    @property
    def is_linear(self) -> bool:
        """Whether every step is linear in the action."""
        return self.fingers is None or self.fingers.sharpness == 1


def study_expert(work: "Workspace") -> Study | str:
    """The study, or the reason why the expert's actions are not steps."""
    expert, layout = work.expert, work.expert.layout
    if expert.recordings:
        return "it needs the expert's play, and an expert given as recordings is never stepped"
    random = Play(expert.spec.action_dim, _GENTLE if layout.turns_hand else 1.0)
    play = work.episodes(
        expert,
        "glance",
        lambda rng: [
            expert.live.episodes(random, 1, rng, _PLAY_STEPS)[0] for _ in range(_PLAY_EPISODES)
        ],
    )
    arm, error = fit_arm(layout, play)
    wrist, turn_error = fit_wrist(layout, play) if layout.turns_hand else (None, 0.0)
    steady = wrist and turn_error <= _POOR_WRIST and without_sway(arm, wrist)
    is_held = layout.rotation(0) and not wrist  # its turns are not transferred, and still upset it
    if error > (_POOR_WRIST if steady or is_held else _POOR_ARM):
        return f"the expert's actions are not steps of its effector (that model is {error:.0%} off)"

    examples, sweeps, arm = work.examples, [], steady or arm
    if wrist:
        if turn_error > _POOR_WRIST:
            if widest_turn(layout.hand_rotation, examples) > _TURNING:
                return f"the expert's actions are not turns of its hand ({turn_error:.0%} off)"
            wrist = replace(wrist, gain=0 * wrist.gain)
        arm = with_room(arm, layout, [*play, *examples])
    else:
        sweeps = _sweeps(work, arm)
        arm = with_floor(with_box(arm, layout, sweeps, [*play, *examples]), layout, examples)
    return Study(
        arm,
        fit_fingers(layout, play, examples) if layout.gripper_columns else None,
        fit_fill(layout, [*examples, *play]),
        float(np.percentile([_duration(layout, each) for each in examples], 75)),
        fast_step(effector_paths(layout, play)),
        np.concatenate(effector_paths(layout, [*sweeps, *play, *examples])).min(axis=0),
        error,
        wrist,
    )


def _sweeps(work: "Workspace", arm: Arm) -> list[Episode]:
    expert = work.expert
    steps, axes = min(_SWEEP_STEPS, expert.spec.horizon), np.eye(expert.layout.position_dim)
    return work.episodes(
        expert,
        "sweeps",
        lambda rng: [
            expert.live.episodes(Sweep(arm, way, steps), 1, rng, steps)[0]
            for way in (*axes, *-axes)
        ],
    )


def _duration(layout: Layout, episode: Episode) -> int:
    scenes = layout.scenes(episode.states)
    left = np.linalg.norm(scenes - scenes[-1], axis=2).max(axis=1)
    return 1 + int(np.flatnonzero(left >= _SETTLED * left.max())[-1])


def asking_error(work: "Workspace", fill: Affine, episodes: Sequence[Episode]) -> float:
    """The change in the expert's action when its state is filled in, as a share of the action."""
    policy, errors = work.expert_policy, []
    for episode in episodes:
        memory = policy.memory(1)
        filled = fill(fill_inputs(work.expert.layout, [episode]))
        for state, real in zip(filled, episode.raw_actions, strict=True):
            action, memory = policy.act(state[None], memory)
            errors.append(np.abs(action[0] - real).mean())
    return float(np.mean(errors) / max(np.abs(transitions(episodes).raw_action).mean(), 1e-12))
