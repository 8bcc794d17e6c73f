"""Fitting `Shadow`: the models of the expert, from its own episodes."""

from functools import partial

import numpy as np

from dail.control.body_fit import BodyFit
from dail.control.cartesian.expert import CartesianExpert, cartesian_expert, expert_fill
from dail.control.gripper.model import GripperModel
from dail.control.gripper.network import hand_pairs
from dail.control.servo.controller import ServoArm
from dail.controllers.behaviours import Play
from dail.core.arrays import Affine, length, side_by_side
from dail.core.episodes import Episode, hold_out, transitions
from dail.core.seeding import Rng
from dail.evaluation.motion import contact_distance, effector_paths, fast_step
from dail.experience.expert import ExpertExperience
from dail.method_base import Fitted
from dail.nn.fitting import fit_regressor, relative_error
from dail.references.shadow.drift import episode_drift, stepping, with_floor
from dail.references.shadow.graph import ExpertModels
from dail.references.shadow.grasping_fit import with_grasp
from dail.references.shadow.hand import Hand
from dail.references.shadow.paths import as_moving_point, can_clone_paths
from dail.references.shadow.source import Shadow
from dail.references.shadow.stepwise import StepwiseShadow
from dail.references.shadow.virtual_expert import VirtualExpert
from dail.scenarios.layout import Layout

_MOST_STARTS = 3000
_POOR_CLONE = 0.2
_ARRIVED = 0.2  # of the way that an object has to go
_DRIFT_EPISODES = 20
_STRAYING = 1.0  # strides; the noise in the episodes that it is compared with gives about half
_MUCH_LESS = 0.7  # the networks know of contact, which a slightly lower drift does not outweigh


def fit_shadow(expert: ExpertExperience, learner: Layout, body: BodyFit) -> Fitted:
    """The reference source for a learner with this layout and this `body`."""
    layout = expert.layout
    models = ExpertModels(layout, expert.settings.model, expert.stream("models"))
    diagnosis = expert.fitted("models", models, partial(_fit, expert, models))
    is_refined = diagnosis.pop("refined")  # a run keeps the kind of policy that it began with
    virtual = _virtual_expert(expert, models)
    if expert.is_cloned:
        diagnosis["clone_error"] = _clone_error(expert)
        if diagnosis["clone_error"] > _POOR_CLONE and can_clone_paths(layout):
            virtual, diagnosis["path_error"] = as_moving_point(expert, virtual)
    virtual, drifts = _steadier(expert, virtual, may_step=is_refined)
    grippers = iter(models.grippers())

    def hand(index: int, limb: Layout) -> Hand:
        openings = [limb.openings(each.states).max() for each in body.part_of(index).motion()]
        return Hand(
            GripperModel(next(grippers).net.export()),
            float(np.percentile(openings, 90)),
            layout.hands[index].closing_axis[None],
            frees=is_refined,
            straddles=is_refined and learner.position_dim == 3 and bool(learner.object_count),
        )

    shadow = Shadow(
        virtual,
        tuple(hand(*each) if each[1].has_gripper else None for each in enumerate(learner.limbs)),
        tuple(each.turns_hand for each in layout.limbs),
        learner.objects,
        learner.goal,
        learner.position_dim,
        rotations=learner.object_rotations if learner.object_rotations.size else None,
        shortfall=_shortfall(expert, learner) if is_refined else None,
    )
    if isinstance(arm := body.controller(), ServoArm):
        stepwise = StepwiseShadow(
            **vars(shadow),
            lowest=arm.lowest_target(body.play()[0].states[:1]),
            finger_step=arm.opening_scale * float(arm.limits.steps[-1]),
        )
        source = with_grasp(stepwise, layout, expert.demonstrations, arm.to_own @ arm.moves[:3])
        return Fitted(source, diagnosis | drifts)
    return Fitted(shadow, diagnosis | drifts)


def _virtual_expert(expert: ExpertExperience, models: ExpertModels) -> VirtualExpert:
    layout = expert.layout
    size = layout.spec.desired.start
    episodes = [*expert.demonstrations, *expert.random_episodes]
    bodies = np.concatenate([episode.states[:, :size] for episode in episodes])
    margin = 0.1 * np.ptp(bodies, axis=0)
    return VirtualExpert(
        policy=expert.policy,
        starts=_starts(expert)[:, :size],
        low=bodies.min(axis=0) - margin,
        high=bodies.max(axis=0) + margin,
        effector=_of_body(layout.effector, size),
        contact=float(
            np.nan_to_num(
                np.fmin.reduce([contact_distance(e, expert.demonstrations) for e in layout.limbs])
            )
        ),
        model=models.model.net.export(),
        informed_model=models.informed and models.informed.net.export(),
        rewrite=object_rewrite(layout, bodies),
        rotation=_of_body(layout.hand_rotation, size) if layout.turns_hand else None,
    )


def _shortfall(expert: ExpertExperience, learner: Layout) -> Affine | None:
    """`Shadow.shortfall`, in units of how near its goal the expert leaves an object on a good try.

    None unless the task is to bring an object to a place and keep it there. An expert that has more
    steps than it was trained for would wander off with it.
    """
    layout = expert.layout
    recipe = expert.domain.recipe
    if layout.spec.goal_dim != layout.position_dim or (recipe and recipe.any_step):
        return None
    ends = np.stack([each.states[[0, -1]] for each in expert.demonstrations], axis=1)
    for index in range(layout.object_count):
        first, last = (length(_way_to_goal(layout, index)(each)) for each in ends)
        near = float(np.percentile(last, 25))
        is_achieved = np.allclose(layout.scenes(ends[1])[:, 1 + index], layout.achieved(ends[1]))
        if is_achieved and 0 < near < _ARRIVED * np.median(first):
            way = _way_to_goal(learner, index)
            return Affine(way.matrix / near, way.offset / near)
    return None


def _way_to_goal(layout: Layout, index: int) -> Affine:
    """From the object with this `index`."""
    objects, goal, size = layout.objects, layout.goal, layout.position_dim
    own = slice(index * size, (index + 1) * size)
    return Affine(goal.matrix - objects.matrix[:, own], goal.offset - objects.offset[own])


def _of_body(read: Affine, size: int) -> Affine:
    return Affine(read.matrix[:size], read.offset)


def _steadier(
    expert: ExpertExperience, virtual: VirtualExpert, *, may_step: bool
) -> tuple[VirtualExpert, dict[str, float]]:
    """`virtual`, or the linear one if `virtual` strays far and that does not; and their drifts."""
    layout = expert.layout
    unseen = hold_out(expert.demonstrations)[1][:_DRIFT_EPISODES]
    drift = episode_drift(virtual, layout, unseen, layout.pick([*range(layout.spec.desired.start)]))
    strays = drift > _STRAYING * fast_step(effector_paths(layout, expert.examples))
    if may_step and strays and len(layout.hands) == 1 and not expert.domain.poses:
        cartesian = cartesian_expert(expert)
        if isinstance(cartesian, CartesianExpert) and cartesian.is_linear:
            floored = with_floor(cartesian, layout, expert.examples)
            linear, body = stepping(virtual, layout, floored, expert_fill(expert))
            if (less := episode_drift(linear, layout, unseen, body)) < _MUCH_LESS * drift:
                return linear, {"episode_drift": less, "network_drift": drift}
    return virtual, {"episode_drift": drift}


def _clone_error(expert: ExpertExperience) -> float:
    """The error of its actions on held-out recordings, as a share of those actions."""
    data = transitions(hold_out(expert.demonstrations)[1])
    error = np.abs(expert.policy.act(data.state, {})[0] - data.raw_action).mean()
    return float(error / max(np.abs(data.raw_action).mean(), 1e-12))


def _starts(expert: ExpertExperience) -> np.ndarray:
    """Many first states, so that one has its effector near wherever the learner's starts."""
    episodes = expert.demonstrations
    spread = np.ptp([path[0] for path in expert.paths], axis=0).max()
    if not expert.recordings and spread > 0.1 * fast_step(expert.paths):
        play = Play(expert.spec.action_dim)
        count = expert.settings.data.expert_starts
        episodes = episodes + expert.episodes(
            "starts", lambda rng: expert.sampler.episodes(play, count, rng, 1)
        )
    return np.stack([episode.states[0] for episode in episodes[:_MOST_STARTS]])


def object_rewrite(layout: Layout, bodies: np.ndarray) -> Affine:
    """The map from (body, objects, their rotations) to the body with those objects written in.

    Columns that are linear in the effector and the objects, such as the achieved goal or
    object - effector, are recomputed too. Left stale, they contradict the objects.
    """
    size = bodies.shape[1]
    objects = [c for columns in layout.object_columns for c in columns]
    objects += [
        c
        for each in layout.rotations[len(layout.hands) :]
        if each and each.shared
        for c in each.columns
    ]
    matrix = np.eye(size + len(objects), size)
    offset = np.zeros(size)
    known = bodies[:, layout.position_columns + objects].astype(np.float64)
    known = np.hstack([known, np.ones((len(known), 1))])
    weights = np.linalg.lstsq(known, bodies, rcond=1e-9)[0]
    linear = (known @ weights - bodies).std(axis=0) < 1e-3 * bodies.std(axis=0)
    linear[layout.position_columns] = False
    sources = [*layout.position_columns, *range(size, size + len(objects))]
    matrix[:, linear] = 0
    matrix[np.ix_(sources, linear)] = weights[:-1, linear]
    offset[linear] = weights[-1, linear]
    matrix[:, objects] = np.eye(size + len(objects))[:, size:]
    offset[objects] = 0
    # What is handed in has the scenario's offsets and turns, which the body's columns lack.
    read = side_by_side(layout.objects, layout.object_rotations)
    others = np.delete(bodies.mean(axis=0), objects) @ np.delete(read.matrix[:size], objects, 0)
    undo = np.linalg.inv(read.matrix[objects].astype(np.float64))
    offset -= (read.offset + others) @ undo @ matrix[size:]
    matrix[size:] = undo @ matrix[size:]
    return Affine(matrix.astype(np.float32), offset.astype(np.float32))


def _fit(expert: ExpertExperience, models: ExpertModels, rng: Rng) -> dict[str, float]:
    layout = expert.layout
    settings = expert.settings.model
    size = layout.spec.desired.start

    def pairs(episodes: list[Episode]) -> tuple[np.ndarray, np.ndarray]:
        data = transitions(episodes)
        changes = data.next_state - data.state
        return np.hstack([data.state[:, :size], data.action]), changes[:, :size]

    fitting, held_out = hold_out(expert.demonstrations)
    inputs, changes = pairs(fitting if expert.recordings else fitting + expert.random_episodes)
    fit_regressor(models.model, inputs, changes, settings, rng)
    if models.informed:
        moved = changes @ layout.objects.matrix[:size]
        fit_regressor(models.informed, np.hstack([inputs, moved]), changes, settings, rng)
    gripping = [each for each in layout.limbs if each.has_gripper]
    for model, limb in zip(models.grippers(), gripping, strict=True):
        empty = hand_pairs(expert.random_episodes, limb, may_grasp=bool(expert.recordings))
        fit_regressor(model, *empty, settings, rng)
    position = layout.position.matrix[:size]
    error = relative_error(models.model.net.export(), *pairs(held_out), position)
    return {"expert_model_error": error, "refined": True}
