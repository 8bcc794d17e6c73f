"""Can this learner do the expert's job? Judged from motion alone, never from its target task."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree

from dail.core.episodes import Episode
from dail.evaluation.motion import (
    contact_distance,
    dead_actions,
    effector_paths,
    fast_step,
    spread_of,
)
from dail.scenarios.layout import Layout

_NEAR = 0.15  # of the spread of the expert's effector: a place this near counts as visited
_ENOUGH_WORKSPACE = 0.85
_ENOUGH_SPEED = 0.45  # of the ground that the expert can cover in an episode
_POOR_TRACKING = 1.5  # strides
_POOR_MODEL = 0.7


def diagnose(
    expert: Layout,
    demonstrations: Sequence[Episode],
    learner: Layout,
    motion: Sequence[Episode],
    measured: dict[str, Any],
) -> dict[str, Any]:
    """Coverage figures and warnings, added to the tracker's `measured` errors."""
    theirs, ours = effector_paths(expert, demonstrations), effector_paths(learner, motion)
    needed, visited, stride = np.concatenate(theirs), np.concatenate(ours), fast_step(theirs)
    gaps, _ = KDTree(visited).query(needed)
    speed = fast_step(ours) / max(stride, 1e-12)
    figures = measured | {
        "expert_stride": stride,
        "workspace_share": float(np.mean(gaps <= _NEAR * spread_of(needed))),
        "speed_share": min(1.0, speed),
    }
    mistake = _effector_mistake(expert, demonstrations, learner, motion)
    if mistake:
        warnings = [f"the learner's `effector` seems to name the wrong columns: {mistake}"]
    else:
        ground = speed * learner.spec.horizon / expert.spec.horizon
        warnings = _shortfalls(figures, dead_actions(learner, motion), ground)
    return figures | {"warnings": warnings}


def _shortfalls(figures: dict[str, Any], dead: list[int], ground: float) -> list[str]:
    """`ground` is how far the learner can go in an episode, over how far the expert can."""
    cramped = figures["workspace_share"] < _ENOUGH_WORKSPACE
    lag = (figures["tracking_error"] or 0) / max(figures["expert_stride"], 1e-12)
    reach = f"it covers {figures['workspace_share']:.0%} of the expert's workspace"
    if dead and (cramped or lag > _POOR_TRACKING / 2):  # a spare action that is dead does no harm
        return [
            f"a joint of the learner seems dead: action {', '.join(map(str, dead))} moves nothing "
            f"and {reach}; check that actuator"
        ]
    warnings = []
    if cramped:
        warnings.append(
            f"the learner cannot reach far enough: {reach}; its arm may be too short, its `frame` "
            "wrong, or its play too little"
        )
    if ground < _ENOUGH_SPEED:
        warnings.append(
            f"the learner is slow: in an episode it can go {ground:.0%} as far as the expert; "
            "give it longer episodes"
        )
    if not warnings and (lag > _POOR_TRACKING or figures["model_error"] > _POOR_MODEL):
        warnings.append(
            f"the learner follows the expert's motion poorly ({lag:.1f} strides behind, model "
            f"error {figures['model_error']:.2f}); give it more steps, raise --tracker.history "
            "if its actions are delayed, and check `effector`"
        )
    return warnings


def _effector_mistake(
    expert: Layout, demonstrations: Sequence[Episode], learner: Layout, motion: Sequence[Episode]
) -> str | None:
    theirs, ours = effector_paths(expert, demonstrations), effector_paths(learner, motion)
    if np.mean([np.any(np.diff(path, axis=0), axis=1).mean() for path in ours]) < 0.5:
        return "they hardly ever move"
    states = [np.concatenate([e.states for e in each]) for each in (demonstrations, motion)]
    spread = spread_of(np.concatenate(theirs))
    if expert.achieved.size == expert.position_dim:
        at_home, here = (
            float(np.median(np.linalg.norm(side.position(rows) - side.achieved(rows), axis=1)))
            for side, rows in zip((expert, learner), states, strict=True)
        )
        if at_home < 0.01 * spread and here > _NEAR * spread:
            return "the expert's effector is its achieved goal, and the learner's is not"
    contacts = [
        contact_distance(expert, demonstrations),
        contact_distance(learner, motion, fast_step(theirs)),  # its own stride may be no length
    ]
    if contacts[1] > 2 * contacts[0] + 0.5 * spread:
        return (
            f"objects move when it is {contacts[1]:.2g} away, against {contacts[0]:.2g} "
            "for the expert"
        )
    ratio = spread_of(np.concatenate(ours)) / max(spread, 1e-12)
    if ratio > 4:
        return f"they range {ratio:.0f} times as widely as the expert's (or `frame.scale` is off)"
    if ratio > 2 and fast_step(ours) > 0.4 * ratio * spread:
        return "they cross much of their range in one step, as velocities do"
    return None
