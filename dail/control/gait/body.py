"""What a gait sees of its robot, worked out from the scenario and the robot's play."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy

from dail.control.gait.controller import Base, seen_from
from dail.control.steps import share_missed
from dail.controllers.network import Network
from dail.core.arrays import Affine
from dail.core.episodes import Episode
from dail.geometry.rotations import to_matrix
from dail.scenarios.layout import Layout

_ALIKE = 0.7  # the correlation of a velocity column with the body's last step; footfalls lower it
_STEADY = 0.1  # a `steady` column that is off by its spread in play counts as this tilt, in radians


@dataclass(frozen=True)
class Body:
    """A *view* of a state is its `columns`, and then any `Base.view`. It ends with the velocity.

    `lean` maps a view to how far it is from upright: a vector that is 1 long once it has tipped.
    """

    columns: Affine
    base: Base | None
    lean: Affine

    def views(self, episode: Episode) -> np.ndarray:
        """[T + 1, view_dim]."""
        states = episode.states
        if not self.base:
            return self.columns(states)
        poses = self.base.pose(states)
        before = np.vstack([poses[:1], poses[:-1]])
        return np.hstack([self.columns(states), self.base.view(states, before)], dtype=np.float32)

    def upright_steps(self, episode: Episode) -> int:
        """The steps up to and with the one in which the body tips; all of them if it does not."""
        tipped = np.linalg.norm(self.lean(self.views(episode)), axis=1) > 1
        return max(int(tipped.argmax()), 1) if tipped.any() else len(episode)

    def usual_miss(self, model: Network, episodes: Sequence[Episode]) -> np.ndarray:
        """[1]: the `model`'s median error in the next change of a view, as a share of it."""
        inputs, changes = self.steps(episodes)
        return np.array(
            [share_missed(model(inputs) / model.output_std, changes / model.output_std)]
        )

    def steps(self, episodes: Sequence[Episode]) -> tuple[np.ndarray, np.ndarray]:
        """Rows of (view, last action, action) until the body tips, and the views' changes."""
        inputs, changes = [], []
        for each in episodes:
            views, count = self.views(each), self.upright_steps(each)
            last = np.pad(each.actions[:-1], [(1, 0), (0, 0)])
            inputs.append(np.hstack([views[:-1], last, each.actions])[:count])
            changes.append(np.diff(views, axis=0)[:count])
        return np.concatenate(inputs), np.concatenate(changes)


def find_body(layout: Layout, play: Sequence[Episode]) -> Body:
    """Columns that are mostly zero, as contact forces are, are left out: no model predicts them."""
    states = np.concatenate([each.states for each in play])
    steady = layout.body.steady
    base = None
    kept = [c for c in layout.body.columns if np.mean(states[:, c] != 0) > 0.5 and c not in steady]
    if layout.body.base:
        base, kept = _find_base(layout, play, kept)
    kept = [column for column in kept if column not in layout.body.velocity]
    columns = layout.pick([*steady, *kept, *layout.body.velocity])
    body = Body(columns, base, columns)
    views = np.concatenate([body.views(each) for each in play])
    held = [*range(len(steady)), *range(columns.size, columns.size + 3 * bool(base))]
    weights = np.ones(len(held))
    rest = np.median(views[:, held], axis=0)
    spread = scipy.stats.iqr(views[:, : len(steady)], axis=0, scale="normal")
    weights[: len(steady)] = np.divide(_STEADY, spread, out=0 * spread, where=spread > 0)
    if base:
        rest[-3:] = np.median([body.views(each)[0, held[-3:]] for each in play], axis=0)
    lean = np.eye(views.shape[1])[:, held] * weights
    return replace(body, lean=Affine(lean.astype("f"), (-rest * weights).astype("f")))


def _find_base(layout: Layout, play: Sequence[Episode], kept: list[int]) -> tuple[Base, list[int]]:
    """The base, and those of the `kept` columns that depend on neither its place nor heading."""
    assert layout.body.base
    rotation = layout.pick(list(layout.body.base.columns))
    place = layout.hand.position[:2]
    upright = to_matrix(rotation(play[0].states[:1]), layout.body.base.format).reshape(3, 3)
    forward = np.eye(3, dtype=np.float32)[[int(abs(upright[2, 0]) > 0.7)]]
    states = np.concatenate([each.states[1:] for each in play])
    steps = np.concatenate([np.diff(each.states[:, place], axis=0) for each in play])
    copies = [c for c in kept if any(np.array_equal(states[:, c], states[:, p]) for p in place)]
    kept = [
        c for c in kept if c not in (*copies, *layout.body.base.columns) and np.ptp(states[:, c])
    ]
    with np.errstate(invalid="ignore"):  # a robot that does not move
        alike = np.corrcoef(steps.T, states[:, kept].T)[:2, 2:]
    pairs = [
        [column, column + 1]
        for index, column in enumerate(kept[:-1])
        if kept[index + 1] == column + 1 and min(alike[0, index], alike[1, index + 1]) > _ALIKE
    ]
    # A robot that hardly turns in play has the same velocity in its own axes and in the world's.
    base = Base(rotation, layout.body.base.format, forward, layout.pick(place))
    own = seen_from(base.pose(states)[:, 2:], steps)
    pairs = [p for p in pairs if _agreement(states[:, p], steps) > _agreement(states[:, p], own)]
    vectors = tuple(layout.pick(pair) for pair in pairs)
    return replace(base, vectors=vectors), [c for c in kept if not any(c in p for p in pairs)]


def _agreement(vectors: np.ndarray, steps: np.ndarray) -> float:
    return float(np.sum(vectors * steps))
