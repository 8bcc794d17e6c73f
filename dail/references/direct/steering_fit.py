"""Fitting `Steering`, from the expert's own play and examples."""

import numpy as np

from dail.control.arm_fit import tracker
from dail.control.cartesian.fit import fit_fill, scene
from dail.control.gait.room import find_room
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.core.regression import robust_fit
from dail.evaluation.motion import effector_paths
from dail.experience.workspace import Workspace
from dail.method_table import Fitted
from dail.references.direct.steering import Steering
from dail.scenarios.layout import Layout

_POOR_PUSH = 0.5  # forces and velocities give under 0.1, and legs or steered wheels about 1


def obstacle(work: Workspace) -> str | None:
    """Why the expert cannot steer a walker; None if it can."""
    if work.expert.recordings:
        return "it needs the expert's play, and an expert given as recordings is never stepped"
    if work.expert.layout.object_columns:
        return "it steers a robot with a `base` only where there are no `objects`"
    if (error := fit_push(work.expert.layout, work.expert_play)[1]) > _POOR_PUSH:
        return f"the expert's actions do not push its body along fixed axes ({error:.0%} off)"
    return None


def fit_push(layout: Layout, play: list[Episode]) -> tuple[np.ndarray, float]:
    """[action_dim, position_dim]: what an action adds to a step, at most 1; and the error."""
    steps = [np.diff(path, axis=0) for path in effector_paths(layout, play)]
    inputs = np.vstack(
        [np.hstack([e.actions[1:], s[:-1]]) for e, s in zip(play, steps, strict=True)]
    )
    outputs, size = np.vstack([each[1:] for each in steps]), layout.spec.action_dim
    unit = np.median(np.abs(outputs - inputs[:, size:])) + 1e-12
    weights = np.column_stack([robust_fit(inputs, each / unit) for each in outputs.T])
    missed, added = outputs / unit - inputs @ weights, inputs[:, :size] @ weights[:size]
    error = np.median(np.abs(missed).sum(axis=1)) / (np.median(np.abs(added).sum(axis=1)) + 1e-12)
    return (weights[:size] / (np.linalg.norm(weights[:size], 2) + 1e-12)).astype("f"), float(error)


def fit(work: Workspace) -> Fitted:
    """Only the gait needs training, and a reused alignment has that already."""
    theirs, ours = work.expert.layout, work.learner.layout
    push, error = fit_push(theirs, work.expert_play)
    fill = fit_fill(theirs, [*work.examples, *work.expert_play])
    at_rest = Affine(fill.matrix[: theirs.position_dim + scene(theirs).size], fill.offset)
    arrival = _arrival(theirs, work.examples)
    steering = Steering(
        work.expert_policy,
        at_rest,
        push,
        tracker(work, work.learner)[0],  # type: ignore[arg-type]
        scene(ours),
        find_room(work),
        ours.goal if arrival else None,
        arrival,
    )
    return Fitted(steering, {"step_error": error, "arrival": arrival})


def _arrival(layout: Layout, examples: list[Episode]) -> float:
    """How far from its goal the expert's examples end, if they end there; otherwise 0."""
    if layout.goal.size != layout.position_dim:
        return 0.0
    ends = np.stack([each.states[[0, -1]] for each in examples], axis=1)
    first, last = (
        np.median(np.linalg.norm(layout.goal(s) - layout.position(s), axis=1)) for s in ends
    )
    return float(max(last, 1e-3 * first)) if last < 0.5 * first else 0.0
