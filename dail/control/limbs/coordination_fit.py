"""How near each other the arms may come, and whether they hold one rigid thing."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from dail.control.limbs.coordination import Coordinated
from dail.control.reference import ReferenceSource
from dail.core.episodes import Episode
from dail.experience.expert import ExpertExperience
from dail.scenarios.layout import Layout

_NEARER = 0.9  # of the least distance that the expert keeps
_GRIPS, _HOLDS = 0.1, 0.75  # of the widest opening; fingers that rest in between hold something
_STILL = 0.02  # of it, in a step
_RIGID = 0.4  # of it: the change of the hands' distance that soft fingers allow


def coordinated(source: ReferenceSource, expert: ExpertExperience) -> Coordinated:
    """`source`, whose effectors come hardly nearer each other than the expert's ever do."""
    limbs = expert.layout.limbs
    pairs = list(combinations(limbs, 2))
    states = np.concatenate([each.states for each in expert.examples])
    return Coordinated(
        source,
        apart=tuple(_NEARER * float(_distances(*each, states).min()) for each in pairs),
        rigid=tuple(_is_rigid(*each, expert.examples) for each in pairs),
        widths=tuple(each.effector.size for each in limbs),
        position_dim=expert.layout.position_dim,
    )


def _distances(first: Layout, second: Layout, states: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first.position(states) - second.position(states), axis=1)


def _is_rigid(first: Layout, second: Layout, examples: Sequence[Episode]) -> bool:
    """Whether both hold something at once, and usually keep their distance meanwhile."""
    if not (first.has_gripper and second.has_gripper):
        return False
    paths = [np.hstack([first.openings(e.states), second.openings(e.states)]) for e in examples]
    widest = np.percentile(np.vstack(paths), 98, axis=0) + 1e-12
    changes = []
    for path, episode in zip(paths, examples, strict=True):
        shares = path[1:] / widest
        holds = (
            (shares > _GRIPS) & (shares < _HOLDS) & (np.abs(shares - path[:-1] / widest) < _STILL)
        )
        holds &= np.logical_or.accumulate(shares > _HOLDS)  # and did not only start half open
        if (both := holds.all(axis=1)).any():
            changes.append(np.ptp(_distances(first, second, episode.states[1:][both])))
    return bool(changes and np.median(changes) < _RIGID * widest.mean())
