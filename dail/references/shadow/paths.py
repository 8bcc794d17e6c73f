"""A virtual expert that is only a point, cloned from where a recorded effector goes.

A few hundred episodes are too few to clone a redundant arm's torques in every pose. They are
enough for its effector's path, if that depends only on where the objects and the goal are from the
effector, and not on the heading: each recorded step then stands for all its turned copies.
"""

from dataclasses import replace

import numpy as np
import scipy

from dail.controllers.actor import PathActor
from dail.controllers.network import Network, linear_network
from dail.core.arrays import Affine, side_by_side
from dail.core.episodes import Episode, hold_out, transitions
from dail.core.seeding import Rng, stream
from dail.evaluation.motion import fast_step
from dail.experience.expert import ExpertExperience
from dail.nn.fitting import fit_regressor, relative_error
from dail.nn.regressor import Regressor
from dail.references.shadow.virtual_expert import VirtualExpert
from dail.scenarios.layout import Layout

_COPIES = 100_000


def can_clone_paths(layout: Layout) -> bool:
    """Objects and goal must be positions. A path does not show how hard a gripper squeezes."""
    size = layout.position_dim
    sizes = [layout.spec.goal_dim, *map(len, layout.object_columns)]
    if any(each and each.posed for each in layout.rotations):
        return False
    is_one_point = len(layout.hands) == 1 and not layout.has_gripper
    return size > 1 and is_one_point and all(each % size == 0 for each in sizes)


def as_moving_point(
    expert: ExpertExperience, virtual: VirtualExpert
) -> tuple[VirtualExpert, float]:
    """`virtual` with the effector's step as its action; and that step's held-out error."""
    layout = expert.layout
    settings = expert.settings.model
    offsets = _offsets(layout)
    size = layout.position_dim
    model = Regressor(offsets.size, size, settings, stream(expert.settings.seed, "paths"))
    fitting, held_out = hold_out(expert.demonstrations)

    def pairs(episodes: list[Episode]) -> tuple[np.ndarray, np.ndarray]:
        data = transitions(episodes)
        return offsets(data.state), layout.position(data.next_state) - layout.position(data.state)

    def fit(rng: Rng) -> float:
        copies = _turned_copies(*pairs(fitting), fast_step(expert.paths), rng)
        longer = settings.model_copy(update={"updates": 2 * settings.updates})
        fit_regressor(model, *copies, longer, rng)
        return relative_error(model.net.export(), *pairs(held_out), np.eye(size))

    error = expert.fitted("paths", model, fit)
    policy = PathActor(offsets, model.net.export())
    return replace(virtual, policy=policy, model=_moving(virtual), informed_model=None), error


def _offsets(layout: Layout) -> Affine:
    """From the state to the way from the effector to each object, and on to the goal."""
    points = side_by_side(layout.position, layout.objects, layout.goal)
    size, matrix, offset = layout.position_dim, points.matrix, points.offset
    return Affine(matrix[:, size:] - matrix[:, :-size], offset[size:] - offset[:-size])


def _turned_copies(
    offsets: np.ndarray, steps: np.ndarray, stride: float, rng: Rng
) -> tuple[np.ndarray, np.ndarray]:
    """Steps turned and mirrored about the vertical. Standing at the goal is drawn less often."""
    size = steps.shape[1]
    weights = 0.03 * stride + np.linalg.norm(steps, axis=1).clip(max=0.3 * stride) + 1e-12
    drawn = rng.choice(np.hstack([offsets, steps]), _COPIES, p=weights / weights.sum())
    vectors = drawn.reshape(_COPIES, -1, size)
    turns = scipy.stats.ortho_group.rvs(2, size=1000, random_state=rng)
    vectors[..., :2] = vectors[..., :2] @ rng.choice(turns, _COPIES)
    return vectors[:, :-1].reshape(_COPIES, -1), vectors[:, -1]


def _moving(expert: VirtualExpert) -> Network:
    """The model of a body whose action is its effector's step, and in which nothing else moves."""
    body = len(expert.effector.matrix)
    matrix = np.vstack([np.zeros((body, body), "f"), expert.effector.matrix.T])
    return linear_network(Affine(matrix, np.zeros(body, "f")))
