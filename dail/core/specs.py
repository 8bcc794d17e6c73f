"""What an environment looks like from outside, and the conversions to dail's own units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dail.core.arrays import namespace
from dail.core.errors import InputError
from dail.core.observations import NOWHERE, ObservationForm, Part

GOAL_KEYS = ("observation", "achieved_goal", "desired_goal")
WIDEST = 20_000  # columns of an observation that is not an image
LONGEST_EPISODE = 10_000  # steps, in an environment that declares no time limit


@dataclass(frozen=True)
class Spec:
    """Shapes and bounds of one environment.

    A *state* is the observation, the achieved goal and the desired goal, flattened and joined;
    with no goal, `goal_dim` is 0. `form` says how the environment's own observation fills a
    state, unless it is just those three arrays. Inside dail, continuous actions lie in [-1, 1],
    and a discrete action is one column that counts from 0 to `choices` - 1.

    `horizon` is the time limit in steps. If the environment `ends_itself`, with no limit that
    Gymnasium knows of, it is the length of one trial episode. A driver takes its action as a dict
    with the `action_keys`.
    """

    observation_shape: tuple[int, ...]
    goal_dim: int
    action_low: np.ndarray
    action_high: np.ndarray
    horizon: int
    choices: int = 0
    form: ObservationForm | None = None
    ends_itself: bool = False
    action_keys: tuple[str, ...] = ()

    @property
    def observation_dim(self) -> int:
        """The number of state columns before the goals."""
        return math.prod(self.observation_shape)

    @property
    def state_dim(self) -> int:
        """The number of columns in a state."""
        return self.observation_dim + 2 * self.goal_dim

    @property
    def action_dim(self) -> int:
        """The number of columns in an action."""
        return self.action_low.size

    @property
    def sees_pixels(self) -> bool:
        """Whether the observation is an image."""
        return len(self.observation_shape) == 3

    @property
    def achieved(self) -> slice:
        """Where the achieved goal lies in a state."""
        return slice(self.observation_dim, self.observation_dim + self.goal_dim)

    @property
    def desired(self) -> slice:
        """Where the desired goal lies in a state: at its end."""
        return slice(self.observation_dim + self.goal_dim, self.state_dim)

    @property
    def parts(self) -> dict[str, slice]:
        """Where each key of a goal observation lies in a state."""
        slices = (slice(0, self.observation_dim), self.achieved, self.desired)
        return dict(zip(GOAL_KEYS, slices, strict=True))

    @property
    def step_limit(self) -> int:
        """The most steps that an episode can have."""
        return LONGEST_EPISODE if self.ends_itself else self.horizon

    @cached_property
    def own_form(self) -> ObservationForm:
        """`form`, or the one that a plain goal dict or a single array implies."""
        if self.form:
            return self.form
        shapes = self.observation_shape, (self.goal_dim,), (self.goal_dim,)
        parts = [Part((key,), shape) for key, shape in zip(GOAL_KEYS, shapes, strict=True)]
        flat = (Part((), self.observation_shape),)
        return ObservationForm(tuple(parts) if self.goal_dim else flat, np.arange(self.state_dim))

    @cached_property
    def holders(self) -> np.ndarray:
        """The state column that holds each raw column, not counting a stand-in achieved goal."""
        sources = self.own_form.sources
        holders = np.zeros(sum(part.size for part in self.own_form.parts) + 1, np.int64)
        for part in (self.achieved, slice(self.observation_dim), self.desired):
            holders[sources[part]] = np.arange(self.state_dim)[part]
        return holders[:-1]

    @property
    def columns_by_key(self) -> dict[str, list[int]]:
        """The state columns of each part of the observation, and of each dict that holds some."""
        form = self.own_form
        groups = {part.path[:depth] for part in form.parts for depth in range(1, len(part.path))}
        raw = {name: list(span) for name, span in form.spans.items()}
        raw |= {Part(path, ()).name: form.under(*path) for path in sorted(groups, key=str)}
        return {name: self.holders[columns].tolist() for name, columns in raw.items()}

    def with_goal(self, goal: Sequence[int], stand_ins: Sequence[Sequence[int]] = ()) -> "Spec":
        """The same environment, with the state columns `goal` as its desired goal.

        The achieved goal is the observation's own, or else a copy of the first of `stand_ins`
        that has the goal's size, or else zeros.
        """
        form = self.own_form
        desired, own = form.sources[list(goal)].tolist(), form.under("achieved_goal")
        own = own if len(own) == len(desired) else []
        others = [form.sources[list(columns)].tolist() for columns in stand_ins]
        achieved = next(x for x in (own, *others, [NOWHERE] * len(goal)) if len(x) == len(goal))
        rest = sorted(set(range(len(self.holders))) - {*desired, *own})
        sources = np.array(rest + achieved + desired, np.int64)
        if len(goal) == self.goal_dim and np.array_equal(sources, form.sources):
            return self
        form = ObservationForm(form.parts, sources)
        return replace(self, observation_shape=(len(rest),), goal_dim=len(goal), form=form)

    def columns_in(self, other: "Spec") -> np.ndarray | None:
        """Where `other`'s states have each column of this spec's; None if a part is lacking."""
        theirs = other.own_form.spans
        if any(len(theirs.get(part.name, ())) != part.size for part in self.own_form.parts):
            return None
        raw = [column for part in self.own_form.parts for column in theirs[part.name]]
        return np.append(other.holders[raw], NOWHERE)[self.own_form.sources]

    def to_state(self, observation: Any) -> np.ndarray:
        """A fresh [state_dim] float32 state from the environment's own observation."""
        return self.own_form.to_state(observation)

    def to_env_observation(self, state: np.ndarray) -> Any:
        """The environment's own observation, as fresh arrays, of one state or a batch of them."""
        form, raw = self.own_form, state[..., self.holders]
        return form.nest(
            [
                _as_type(raw[..., span].reshape(state.shape[:-1] + part.shape), part.dtype)
                for part, span in zip(form.parts, form.spans.values(), strict=True)
            ]
        )

    def to_env_actions(self, actions: np.ndarray) -> np.ndarray:
        """[N, action_dim] actions in the environment's units, shape and dtype."""
        low, high = self.action_low, self.action_high
        actions = actions.reshape(len(actions), *low.shape)
        if self.choices:
            return (low + actions).astype(low.dtype)
        if low.dtype.kind != "f":  # whole servo ticks, say
            return np.rint(scale_actions(actions, 1.0 * low, 1.0 * high)).astype(low.dtype)
        return scale_actions(actions, low, high).astype(low.dtype)

    @property
    def has_unit_actions(self) -> bool:
        """Whether every action lies in [-1, 1], as speeds usually do and joint targets do not."""
        return bool(np.allclose(np.abs([self.action_low, self.action_high]), 1))

    def from_env_actions(self, actions: np.ndarray) -> np.ndarray:
        """The inverse of `to_env_actions`; a column whose bounds are equal gives 0."""
        low, high = self.action_low.ravel(), self.action_high.ravel()
        actions = np.reshape(actions, (len(actions), low.size))
        if self.choices:
            return (actions - low).astype(np.float32)
        if low.dtype.kind != "f":  # whose sums might overflow
            low, high, actions = (each.astype(np.float64) for each in (low, high, actions))
        width = np.where(high > low, high - low, 1)
        return np.clip((2 * actions - high - low) / width, -1, 1).astype(np.float32)


def _as_type(values: np.ndarray, dtype: str) -> np.ndarray:
    return (values if dtype.startswith("float") else np.rint(values)).astype(dtype)


def scale_actions(actions: Any, low: Any, high: Any) -> Any:
    """From [-1, 1] to these bounds, for any array of the array API standard."""
    xp = namespace(actions)
    return xp.minimum(xp.maximum((high + low) / 2 + (high - low) / 2 * actions, low), high)


def take_columns(states: Any, columns: Any) -> Any:
    """These `columns` of [N, width] `states`, with zeros for `NOWHERE`, for any array API array."""
    xp = namespace(states)
    padded = xp.concat([xp.zeros_like(states[:, :1]), states], axis=1)
    return xp.take(padded, columns - NOWHERE, axis=1)


def is_bounded(limits: Any, beyond: float = 1e9) -> bool:
    """Whether all `limits` are real ones. A number like 1e30 only stands for "unbounded"."""
    return bool((np.abs(np.asarray(limits, np.float64)) < beyond).all())


def check_width(spec: Spec, name: str) -> None:
    """Refuse an observation past the limit. `name` is what it belongs to."""
    if spec.state_dim > WIDEST and not spec.sees_pixels:
        raise InputError(
            f"{name} has {spec.state_dim:,} observation columns, past the limit of {WIDEST:,}; "
            "leave out those that the task does not need"
        )
