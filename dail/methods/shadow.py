"""`shadow`: a state map with memory. See `dail.policies.shadow` for how it acts."""

import numpy as np

from dail.agents.fitting import fit_regressor, relative_error
from dail.diagnosis import fast_step
from dail.episodes import Episode, transitions
from dail.graphs.virtual import ExpertModels
from dail.layout import Layout
from dail.methods import Fitted
from dail.methods.tracking import learner_motion, tracker
from dail.methods.workspace import Rng, Workspace, hold_out
from dail.policies.network import Affine
from dail.policies.shadow import Shadow, VirtualExpert

_MOST_STARTS = 1000


def fit(work: Workspace) -> Fitted:
    layout, learner = work.expert.layout, work.learner.layout
    follower, _ = tracker(work, work.learner)
    models: ExpertModels = work.compgraph.graph["expert"]["models"]
    diagnosis = work.fitted(work.expert, "models", models, lambda rng: _fit(work, models, rng))

    size = layout.spec.desired.start
    episodes = [*work.demonstrations, *work.expert_play]
    bodies = np.concatenate([episode.states[:, :size] for episode in episodes])
    margin = 0.1 * np.ptp(bodies, axis=0)
    low, high = bodies.min(axis=0) - margin, bodies.max(axis=0) + margin
    if layout.gripper_columns:
        widest = max(learner.effector(each.states)[:, -1].max() for each in learner_motion(work))
        fingers = layout.gripper_columns
        high[fingers] = np.minimum(high[fingers], widest / len(fingers))
    expert = VirtualExpert(
        policy=work.expert_policy,
        starts=np.stack([episode.states[0, :size] for episode in episodes[:_MOST_STARTS]]),
        low=low,
        high=high,
        effector=Affine(layout.effector.matrix[:size], layout.effector.offset),
        stride=fast_step([path[:, : layout.position_dim] for path in work.expert_paths]),
        model=models.model.net.export(),
        informed_model=models.informed and models.informed.net.export(),
        rewrite=object_rewrite(layout, bodies),
        hand_model=models.hand and models.hand.net.export(),
    )
    shadow = Shadow(expert, follower, learner.objects, learner.goal, learner.position_dim)
    return Fitted(shadow, diagnosis)


def object_rewrite(layout: Layout, bodies: np.ndarray) -> Affine:
    """The map from (body, objects) to the body with those objects written in.

    Columns that are linear in the effector and the objects, such as the achieved goal or
    object - effector, are recomputed too. Left stale, they contradict the objects.
    """
    size, objects = bodies.shape[1], [c for columns in layout.object_columns for c in columns]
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
        fit_regressor(models.hand, *_hand_pairs(work.expert_play, layout), settings, rng)
    position = layout.position.matrix[:size]
    error = relative_error(models.model.net.export(), *pairs(held_out), position)
    return {"expert_model_error": error}


def _hand_pairs(play: list[Episode], layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Play almost never grasps, so it shows what an empty gripper does."""
    inputs, changes = [], []
    for episode in play:
        opening = layout.effector(episode.states)[:, -1:]
        change = np.diff(opening, axis=0, prepend=opening[:1])
        inputs.append(np.hstack([opening[:-1], change[:-1], episode.actions]))
        changes.append(change[1:])
    return np.concatenate(inputs), np.concatenate(changes)
