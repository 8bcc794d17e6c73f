"""Fitting `Steering`, from the expert's own play and examples."""

import numpy as np

from dail.control.cartesian.filling import fit_fill, scene
from dail.control.gait.room import find_room
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.core.regression import robust_fit
from dail.evaluation.motion import effector_paths
from dail.experience.expert import NEVER_STEPPED, ExpertExperience
from dail.method_base import Fitted
from dail.references.direct.steering import Steering
from dail.scenarios.layout import Layout

_POOR_PUSH = 0.5  # forces and velocities give under 0.1, and legs or steered wheels about 1


def why_not_steering(expert: ExpertExperience) -> str | None:
    """Why the expert cannot steer a walker; None if it can."""
    if expert.recordings:
        return NEVER_STEPPED
    if expert.layout.things:
        return "it steers a robot with a `base` only where there are no `objects`"
    if (error := fit_push(expert.layout, expert.random_episodes)[1]) > _POOR_PUSH:
        return f"the expert's actions do not push its body along fixed axes ({error:.0%} off)"
    return None


def fit_push(layout: Layout, play: list[Episode]) -> tuple[np.ndarray, float]:
    """[action_dim, position_dim]: what an action adds to a step, at most 1; and the error."""
    steps = [np.diff(path, axis=0) for path in effector_paths(layout, play)]
    inputs = np.vstack(
        [np.hstack([e.actions[1:], s[:-1]]) for e, s in zip(play, steps, strict=True)]
    )
    outputs = np.vstack([each[1:] for each in steps])
    size = layout.spec.action_dim
    unit = np.median(np.abs(outputs - inputs[:, size:])) + 1e-12
    weights = np.column_stack([robust_fit(inputs, each / unit) for each in outputs.T])
    missed = outputs / unit - inputs @ weights
    added = inputs[:, :size] @ weights[:size]
    error = np.median(np.abs(missed).sum(axis=1)) / (np.median(np.abs(added).sum(axis=1)) + 1e-12)
    return (weights[:size] / (np.linalg.norm(weights[:size], 2) + 1e-12)).astype("f"), float(error)


def fit_steering(expert: ExpertExperience, learner: Layout) -> Fitted:
    """The `Steering` of a walker with this layout."""
    layout = expert.layout
    push, error = fit_push(layout, expert.random_episodes)
    fill = fit_fill(layout, [*expert.examples, *expert.random_episodes])
    at_rest = Affine(fill.matrix[: layout.position_dim + scene(layout).size], fill.offset)
    arrival = _arrival(layout, expert.examples)
    goal = learner.goal if arrival else None
    steering = Steering(
        expert.policy, at_rest, push, scene(learner), find_room(expert), goal, arrival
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
