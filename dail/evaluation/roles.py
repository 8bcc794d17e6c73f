"""Which columns move like an effector, a gripper, an object and a goal. Nothing here has a name
or a unit to go by: only how the numbers behave."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from dail.core.episodes import Episode
from dail.core.specs import Spec
from dail.geometry.frame import is_spatial

_SETTLED = 10  # steps after a reset, by which dropped objects have come to rest
_MOSTLY = 0.6  # the share of steps in which a driven column moves
_NUDGE = 0.02  # of the effector's range: an object that has gone this far was touched
_LEAST_TOUCHES = 3
# These keep the work linear in the width: neighbours compared with each other, and goals tried.
_COMPARED, _MOST_ANCHORS = 256, 32


class Role(NamedTuple):
    """State `columns`, and the `evidence` that they play this role."""

    columns: list[int]
    evidence: str


class Gripper(NamedTuple):
    """Columns whose sum goes from `closed` to `open` under one `action` column."""

    columns: list[int]
    action: int
    closed: float
    open: float


class Columns:
    """What episodes of play show about each column of a state."""

    def __init__(self, spec: Spec, play: Sequence[Episode]) -> None:
        self.spec, self.play = spec, play
        self.now = np.concatenate([each.states[1:] for each in play]).astype(np.float64)
        self.before = np.concatenate([each.states[:-1] for each in play]).astype(np.float64)
        self.change = self.now - self.before
        least = 1e-4 * np.ptp(self.now, axis=0) + 1e-7
        self.moving = (np.abs(self.change) > least).mean(axis=0)  # the share of steps

    @cached_property
    def derived(self) -> np.ndarray:
        """Flags the velocities, the cosines and sines, and the last step's copies."""
        starts = range(0, self.spec.state_dim, _COMPARED)
        return np.concatenate([self._derived(slice(at, at + _COMPARED)) for at in starts])

    def _derived(self, block: slice) -> np.ndarray:
        now, before, change = self.now[:, block], self.before[:, block], self.change[:, block]
        spread = now.std(axis=0) + 1e-12
        values = (now - now.mean(axis=0)) / spread
        changes = (change - change.mean(axis=0)) / (change.std(axis=0) + 1e-12)
        follows = np.abs(values.T @ changes) / len(now)  # [value, change]
        np.fill_diagonal(follows, 0)
        jumpy = change.std(axis=0) / spread
        velocity = ((follows > 0.6) & (jumpy[:, None] > jumpy)).any(axis=1) | (jumpy > 0.7)
        some = slice(None, None, max(1, len(now) // 100))
        circle = np.abs(now[some, :, None] ** 2 + now[some, None] ** 2 - 1).max(axis=0) < 1e-3
        lagged = (now[some, :, None] == before[some, None]).all(axis=0) & (self.moving[block] > 0)
        turning = circle & (spread > 0.1) & (spread > 0.1)[:, None]
        return velocity | turning.any(axis=1) | lagged.any(axis=1)

    def windows(self, size: int, allowed: np.ndarray) -> list[list[int]]:
        """Every run of `size` neighbours under one key, all of them `allowed`."""
        keys = [each for key, each in self.spec.columns_by_key.items() if key != "achieved_goal"]
        runs = {tuple(each[i : i + size]) for each in keys for i in range(len(each) - size + 1)}
        return [list(run) for run in sorted(runs) if allowed[list(run)].all()]

    def own(self, key: str) -> list[int]:
        """The state columns under `key`; none if the observation lacks it."""
        return self.spec.columns_by_key.get(key, [])

    def effector_and_goal(self) -> tuple[Role | None, Role | None]:
        """The driven point that keeps nearest the goal; with no goal, nearest a resting point."""
        achieved, desired = self.own("achieved_goal"), self.own("desired_goal")
        goal = Role(desired, "it is the desired_goal") if desired else None
        if (
            len(achieved) > 1
            and is_spatial(len(achieved))
            and self.moving[achieved].min() > _MOSTLY
        ):
            return Role(achieved, "the achieved goal moves at nearly every step"), goal
        starts = np.stack([each.states[0] for each in self.play])
        drawn = np.ptp(starts, axis=0) > 1e-4 * (np.abs(starts).max(axis=0) + 1e-3)
        driven = (self.moving > _MOSTLY) & ~self.derived
        for size in [len(desired)] if len(desired) in (2, 3) else (3, 2):
            fixed = _most(self.windows(size, self.moving == 0), drawn)
            resting = _most(self.windows(size, ~driven & ~self.derived), drawn)
            anchors = [desired] if len(desired) == size else (fixed or resting)[:_MOST_ANCHORS]
            pairs = [(w, anchor) for w in self.windows(size, driven) for anchor in anchors[::-1]]
            if pairs:
                window, anchor = min(pairs, key=lambda pair: self._misfit(*pair))
                gap = np.linalg.norm(self.now[:, window] - self.now[:, anchor], axis=1).mean()
                if fixed and not goal:
                    goal = Role(anchor, "drawn anew at each reset, and fixed within an episode")
                evidence = (
                    f"moves smoothly in {self.moving[window].min():.0%} of steps, on average "
                    f"{gap:.2g} from {'the goal' if goal else 'a point at rest'}"
                )
                return Role(window, evidence), goal
        return None, goal

    def is_achieved(self, role: Role | None) -> bool:
        """Whether it is the whole achieved goal."""
        return bool(role and role.columns == self.own("achieved_goal"))

    def _misfit(self, window: list[int], anchor: list[int]) -> float:
        """A point that hardly moves is near the goal by chance, so it counts as that far off."""
        gap = np.linalg.norm(self.now[:, window] - self.now[:, anchor], axis=1).mean()
        return float(gap * max(1, 0.2 * gap / np.linalg.norm(self.now[:, window].std(axis=0))))

    def resting_points(self, effector: list[int], goal: list[int]) -> list[list[int]]:
        """Places that might be objects: not driven, and within the effector's reach."""
        allowed = ~self.derived & (self.change.std(axis=0) < self.change[:, effector].std())
        allowed[effector + goal] = False
        reach = np.linalg.norm(np.ptp(self.now[:, effector], axis=0))
        gaps = {
            tuple(w): np.linalg.norm(self.now[:, w] - self.now[:, effector], axis=1).mean()
            for w in self.windows(len(effector), allowed)
            if self.now[:, w].any()
        }
        return [list(w) for w in sorted(gaps, key=gaps.__getitem__) if gaps[w] < reach]

    def objects(self, effector: list[int], goal: list[int], more: Sequence[Episode]) -> list[Role]:
        """Places that start to move when the effector is near, in play and in `more` episodes."""
        achieved, found = self.own("achieved_goal"), []
        if achieved != effector and len(achieved) == len(effector):
            anywhere = self.windows(len(achieved), np.ones(self.spec.state_dim, bool))
            same = [w for w in anywhere if np.array_equal(self.now[:, w], self.now[:, achieved])]
            found.append(Role([*same, achieved][0], "it is the achieved goal, and is not driven"))
        nudge = _NUDGE * np.linalg.norm(np.ptp(self.now[:, effector], axis=0))
        episodes = [each.states[_SETTLED:] for each in (*self.play, *more) if len(each) > _SETTLED]

        def touches(window: list[int]) -> dict[tuple[int, int], float]:
            """The effector's distance, by the episode and step at which `window` first moves."""
            gaps = {}
            for index, states in enumerate(episodes):
                moved = np.linalg.norm(states[:, window] - states[0, window], axis=1) > nudge
                if step := int(moved.argmax()):
                    way = states[step, effector] - states[0, window]
                    gaps[index, step] = float(np.linalg.norm(way))
            return gaps

        events = [(w, touches(w)) for w in self.resting_points(effector, goal)]
        events = [(w, gaps) for w, gaps in events if len(gaps) >= _LEAST_TOUCHES]
        for window, gaps in sorted(events, key=lambda event: np.median([*event[1].values()])):
            gap = float(np.median([*gaps.values()]))
            # What moves in just the episodes in which a known object does is that one's rotation.
            known = {index for role in found for index, _ in touches(role.columns)}
            own = sum(index not in known for index, _ in gaps) >= _LEAST_TOUCHES
            taken = any(set(window) & set(role.columns) for role in found)
            if own and not taken and gap < 15 * nudge:
                evidence = f"rests until the effector is about {gap:.2g} away ({len(gaps)} touches)"
                found.append(Role(window, evidence))
        return found

    def gripper(self, effector: list[int], held: np.ndarray) -> Gripper | None:
        """`held` is [action_dim, 2, T, state_dim]: each action alone at +1, and then at -1."""
        swings = held[:, 0, -1] - held[:, 1, -1]
        travel = np.linalg.norm(swings[:, effector], axis=1)
        creep = np.abs(held[:, :, -1] - held[:, :, -4]).max(axis=1)
        for action in np.flatnonzero(travel < 0.15 * travel.max()):
            swing, others = np.abs(swings[action]), np.abs(np.delete(swings, action, 0)).max(0)
            fingers = (swing > 5 * others + 1e-4) & (creep[action] < 0.02 * swing) & ~self.derived
            fingers &= self.moving > 0.2
            if fingers.any():
                ends = held[action, :, -1]
                widest = np.argmax(swing * fingers)
                fingers &= swings[action] * swings[action, widest] > 0
                closed, wide = sorted(ends[:, fingers].sum(axis=1).tolist(), key=abs)
                return Gripper(np.flatnonzero(fingers).tolist(), int(action), closed, wide)
        return None


def _most(windows: list[list[int]], drawn: np.ndarray) -> list[list[int]]:
    """The windows with the most columns that differ from reset to reset."""
    counts = [drawn[window].sum() for window in windows]
    return [w for w, count in zip(windows, counts, strict=True) if count == max(counts) > 0]
