"""Play for several arms, which must not meet although nothing is known of them yet."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from dail.controllers.behaviours import Decide, Play
from dail.core.arrays import Affine
from dail.geometry.poses import Poses

_REMEMBERED = 40  # steps; a Jacobian changes with the pose
_FORESIGHT = 5  # steps
_NEAREST = 0.9  # of the distance at the start
_RIDGE = 0.3
_FIRST_STEPS = 12  # over which the play grows to its full strength


@dataclass(frozen=True, kw_only=True)
class PlayApart(Play):
    """Learns as it goes which actions bring two effectors nearer, and backs away in time.

    Attributes:
        positions: Reads each effector's, from states that have been through any `poses`.
    """

    positions: tuple[Affine, ...]
    poses: Poses | None

    def start(self, count: int, rng: np.random.Generator) -> Decide:
        """Begin `count` episodes."""
        play = super().start(count, rng)
        first, second = np.triu_indices(len(self.positions), 1)
        distances: deque[np.ndarray] = deque(maxlen=_REMEMBERED + 1)
        actions: deque[np.ndarray] = deque(maxlen=_REMEMBERED)
        least = np.zeros(0)

        def decide(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            nonlocal least
            posed = self.poses(states) if self.poses else states
            places = np.stack([read(posed) for read in self.positions], axis=1)
            distances.append(np.linalg.norm(places[:, first] - places[:, second], axis=2))
            least = least if least.size else _NEAREST * distances[0]
            action = play(states)[0] * min(len(distances) / _FIRST_STEPS, 1)
            if actions:
                past = np.stack(actions, axis=1)
                changes = np.diff(np.stack(distances, axis=1), axis=1)
                action = _backed_off(action, past, changes, distances[-1] - least)
            actions.append(action)
            return action, action

        return decide


def _backed_off(
    action: np.ndarray, past: np.ndarray, changes: np.ndarray, room: np.ndarray
) -> np.ndarray:
    """`action`, less what would use up the [N, pairs] `room`.

    The [N, steps, action_dim] `past` actions made the [N, steps, pairs] `changes` of the distances.
    """
    square = past.mT @ past + _RIDGE * np.eye(past.shape[2])
    for pair, slopes in enumerate(np.linalg.solve(square, past.mT @ changes).transpose(2, 0, 1)):
        wanted = -room[:, pair] / _FORESIGHT - np.minimum(changes[:, -1, pair], 0)
        short = np.maximum(wanted - (slopes * action).sum(axis=1), 0)
        back = slopes * (short / (np.square(slopes).sum(axis=1) + 1e-18))[:, None]
        action = action + back / np.maximum(np.abs(back).max(axis=1, keepdims=True), 1)
    return action.clip(-1, 1).astype(np.float32)
