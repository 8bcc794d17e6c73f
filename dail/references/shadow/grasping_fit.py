"""Fitting `Grasping`: whether, and where, the expert holds its object."""

from dataclasses import replace

import numpy as np

from dail.core.arrays import length
from dail.core.episodes import Episode
from dail.references.shadow.grasping import Grasping
from dail.references.shadow.stepwise import StepwiseShadow
from dail.scenarios.layout import Layout

_MOST_HOLDS = 200
_LIFTED = 0.3  # of the widest opening
_OFTEN = 0.25  # of the demonstrations; with a goal on the table, an expert lifts nothing


def with_grasp(
    shadow: StepwiseShadow, expert: Layout, demonstrations: list[Episode], moves: np.ndarray
) -> StepwiseShadow | Grasping:
    """`shadow` with the learner's own grasp, if the expert picks up its one object from above."""
    hand = shadow.hand
    is_plain = expert.object_count == 1 and not (shadow.rotations or shadow.expert.rotation)
    is_whole = shadow.expert.starts.shape[1] == expert.spec.desired.start
    if not (hand and hand.frees and shadow.position_dim == 3 and is_plain and is_whole):
        return shadow
    lifted = [(each, _lifted(expert, each, hand.widest)) for each in demonstrations]
    lifted = [(each, flags) for each, flags in lifted if flags.sum() > 1]
    if len(lifted) < _OFTEN * len(demonstrations):
        return shadow
    holds = np.stack([each.states[flags][-1] for each, flags in lifted[:_MOST_HOLDS]])
    offset = np.median(expert.objects(holds) - expert.position(holds), axis=0)
    along = hand.axis[0] if hand.axis.any() else np.array([0.0, 1.0, 0.0])
    across = np.cross([0, 0, 1], along)
    aims = 0.18 * hand.widest * np.array([0 * along, along, -along, across, -across])
    return Grasping(
        inner=replace(shadow, hands=(replace(hand, straddles=False, axis=0 * hand.axis),)),
        releases=bool(np.mean([flags[-1] for _, flags in lifted]) < 1 - _OFTEN),
        offset=np.where(np.abs(offset) < 0.25 * hand.widest, 0, offset).astype("f"),
        holds=holds[:, : expert.spec.desired.start],
        moves=moves.astype("f"),
        aims=aims.astype("f"),
    )


def _lifted(expert: Layout, episode: Episode, widest: float) -> np.ndarray:
    """[steps + 1] flags: is the object in the hand, and off the table?"""
    objects = expert.objects(episode.states)
    is_in_hand = length(objects - expert.position(episode.states))[:, 0] < 0.7 * widest
    return is_in_hand & (objects[:, 2] - objects[0, 2] > _LIFTED * widest)
