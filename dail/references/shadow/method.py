"""`shadow`: a state map with memory. See `dail.references.shadow.source` for how it acts."""

import numpy as np

from dail.control.arm_fit import learner_motion, tracker
from dail.control.cartesian.study import Study
from dail.control.gripper.network import hand_pairs
from dail.controllers.behaviours import Play
from dail.core.arrays import Affine, length, side_by_side
from dail.core.episodes import Episode, hold_out, transitions
from dail.evaluation.motion import contact_distance, effector_paths, fast_step
from dail.experience.workspace import Rng, Workspace
from dail.method_table import Fitted
from dail.nn.fitting import fit_regressor, relative_error
from dail.references.shadow.drift import episode_drift, stepping
from dail.references.shadow.graph import ExpertModels
from dail.references.shadow.paths import as_point, can_clone_paths
from dail.references.shadow.source import Hand, Shadow, VirtualExpert
from dail.scenarios.layout import Layout

_MOST_STARTS = 3000
_POOR_CLONE = 0.2
_ARRIVED = 0.2  # of the way that an object has to go
_DRIFT_EPISODES = 20
_STRAYING = 1.0  # strides; the noise in the episodes that it is compared with gives about half
_MUCH_LESS = 0.7  # the networks know of contact, which a slightly lower drift does not outweigh


def fit(work: Workspace) -> Fitted:
    """Fit the learner's tracker and the expert's models, and join them with its policy."""
    layout, learner = work.expert.layout, work.learner.layout
    follower, _ = tracker(work, work.learner)
    models: ExpertModels = work.compgraph.graph["expert"]["models"]
    diagnosis = work.fitted(work.expert, "models", models, lambda rng: _fit(work, models, rng))

    size = layout.spec.desired.start
    episodes = [*work.demonstrations, *work.expert_play]
    bodies = np.concatenate([episode.states[:, :size] for episode in episodes])
    margin = 0.1 * np.ptp(bodies, axis=0)
    low, high = bodies.min(axis=0) - margin, bodies.max(axis=0) + margin
    expert = VirtualExpert(
        policy=work.expert_policy,
        starts=_starts(work)[:, :size],
        low=low,
        high=high,
        effector=_of_body(layout.effector, size),
        contact=float(np.nan_to_num(contact_distance(layout, work.demonstrations))),
        model=models.model.net.export(),
        informed_model=models.informed and models.informed.net.export(),
        rewrite=object_rewrite(layout, bodies),
        rotation=_of_body(layout.hand_rotation, size) if layout.turns_hand else None,
    )
    if work.expert_is_cloned:
        diagnosis["clone_error"] = _clone_error(work)
        if diagnosis["clone_error"] > _POOR_CLONE and can_clone_paths(layout):
            expert, diagnosis["path_error"] = as_point(work, expert)
    is_new = diagnosis.pop("may_step", False)  # a first release's run keeps the policy that it had
    expert, drifts = _steadier(work, expert, may_step=is_new)
    hand = None
    if models.hand:
        motion = learner_motion(work)
        widest = np.percentile([learner.effector(each.states)[:, -1].max() for each in motion], 90)
        straddles = is_new and learner.position_dim == 3 and bool(learner.object_count)
        empty, axis = models.hand.net.export(), layout.closing_axis[None]
        hand = Hand(empty, float(widest), axis, frees=is_new, straddles=straddles)
    rotations = learner.object_rotations if learner.object_rotations.size else None
    scene = learner.objects, learner.goal, learner.position_dim, rotations
    shortfall = _shortfall(work) if is_new else None
    return Fitted(Shadow(expert, hand, follower, *scene, shortfall), diagnosis | drifts)


def _shortfall(work: Workspace) -> Affine | None:
    """`Shadow.shortfall`, in units of how near its goal the expert leaves an object on a good try.

    None unless the task is to bring an object to a place and keep it there. An expert that has more
    steps than it was trained for would wander off with it.
    """
    expert, learner, size = work.expert.layout, work.learner.layout, work.expert.layout.position_dim
    if expert.spec.goal_dim != size or (work.expert.recipe and work.expert.recipe.any_step):
        return None
    ends = np.stack([each.states[[0, -1]] for each in work.demonstrations], axis=1)
    for index in range(expert.object_count):
        first, last = (length(_way_to_goal(expert, index)(each)) for each in ends)
        near = float(np.percentile(last, 25))
        is_achieved = np.allclose(expert.scenes(ends[1])[:, 1 + index], expert.achieved(ends[1]))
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
    work: Workspace, expert: VirtualExpert, *, may_step: bool
) -> tuple[VirtualExpert, dict[str, float]]:
    """`expert`, or the linear one if `expert` strays far and that does not; and their drifts."""
    layout, unseen = work.expert.layout, hold_out(work.demonstrations)[1][:_DRIFT_EPISODES]
    drift = episode_drift(expert, layout, unseen, layout.pick([*range(layout.spec.desired.start)]))
    strays = drift > _STRAYING * fast_step(effector_paths(layout, work.examples))
    may_step = may_step and not work.expert.poses
    if may_step and strays and isinstance(work.study, Study) and work.study.is_linear:
        linear, body = stepping(expert, layout, work.study)
        if (less := episode_drift(linear, layout, unseen, body)) < _MUCH_LESS * drift:
            return linear, {"episode_drift": less, "network_drift": drift}
    return expert, {"episode_drift": drift}


def _clone_error(work: Workspace) -> float:
    """The error of its actions on held-out recordings, as a share of those actions."""
    data = transitions(hold_out(work.demonstrations)[1])
    error = np.abs(work.expert_policy.act(data.state, {})[0] - data.raw_action).mean()
    return float(error / max(np.abs(data.raw_action).mean(), 1e-12))


def _starts(work: Workspace) -> np.ndarray:
    """Many first states, so that one has its effector near wherever the learner's starts."""
    expert, episodes = work.expert, work.demonstrations
    spread = np.ptp([path[0] for path in work.expert_paths], axis=0).max()
    if not expert.recordings and spread > 0.1 * fast_step(work.expert_paths):
        play, count = Play(expert.spec.action_dim), work.settings.data.expert_starts
        more = work.episodes(
            expert, "starts", lambda rng: expert.live.episodes(play, count, rng, 1)
        )
        episodes = episodes + more
    return np.stack([episode.states[0] for episode in episodes[:_MOST_STARTS]])


def object_rewrite(layout: Layout, bodies: np.ndarray) -> Affine:
    """The map from (body, objects, their rotations) to the body with those objects written in.

    Columns that are linear in the effector and the objects, such as the achieved goal or
    object - effector, are recomputed too. Left stale, they contradict the objects.
    """
    size, objects = bodies.shape[1], [c for columns in layout.object_columns for c in columns]
    objects += [c for each in layout.rotations[1:] if each and each.shared for c in each.columns]
    matrix, offset = np.eye(size + len(objects), size), np.zeros(size)
    known = bodies[:, layout.effector_columns + objects].astype(np.float64)
    known = np.hstack([known, np.ones((len(known), 1))])
    weights = np.linalg.lstsq(known, bodies, rcond=1e-9)[0]
    linear = (known @ weights - bodies).std(axis=0) < 1e-3 * bodies.std(axis=0)
    linear[layout.effector_columns] = False
    sources = [*layout.effector_columns, *range(size, size + len(objects))]
    matrix[:, linear] = 0
    matrix[np.ix_(sources, linear)], offset[linear] = weights[:-1, linear], weights[-1, linear]
    matrix[:, objects], offset[objects] = np.eye(size + len(objects))[:, size:], 0
    # What is handed in has the scenario's offsets and turns, which the body's columns lack.
    read = side_by_side(layout.objects, layout.object_rotations)
    others = np.delete(bodies.mean(axis=0), objects) @ np.delete(read.matrix[:size], objects, 0)
    undo = np.linalg.inv(read.matrix[objects].astype(np.float64))
    offset -= (read.offset + others) @ undo @ matrix[size:]
    matrix[size:] = undo @ matrix[size:]
    return Affine(matrix.astype(np.float32), offset.astype(np.float32))


def _fit(work: Workspace, models: ExpertModels, rng: Rng) -> dict[str, float]:
    layout, settings = work.expert.layout, work.settings.model
    size = layout.spec.desired.start

    def pairs(episodes: list[Episode]) -> tuple[np.ndarray, np.ndarray]:
        data = transitions(episodes)
        return np.hstack([data.state[:, :size], data.action]), (data.next_state - data.state)[
            :, :size
        ]

    fitting, held_out = hold_out(work.demonstrations)
    inputs, changes = pairs(fitting if work.expert.recordings else fitting + work.expert_play)
    fit_regressor(models.model, inputs, changes, settings, rng)
    if models.informed:
        moved = changes @ layout.objects.matrix[:size]
        fit_regressor(models.informed, np.hstack([inputs, moved]), changes, settings, rng)
    if models.hand:
        empty = hand_pairs(work.expert_play, layout, may_grasp=bool(work.expert.recordings))
        fit_regressor(models.hand, *empty, settings, rng)
    position = layout.position.matrix[:size]
    error = relative_error(models.model.net.export(), *pairs(held_out), position)
    return {"expert_model_error": error, "may_step": True}  # the first release's runs never do
