"""Memoryless changes to what another controller sees, and to the units in which it acts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dail.controllers.interface import Controller, Memory
from dail.core.arrays import Array, clip
from dail.core.errors import InputError
from dail.core.specs import Spec, take_columns


@dataclass(frozen=True)
class Wrapper:
    """An `inner` controller, which is shown what `seen` makes of each state."""

    inner: Controller

    def memory(self, count: int) -> Memory:
        """The inner controller's."""
        return self.inner.memory(count)

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        """The inner controller's action, and its next memory."""
        return self.inner.act(self.seen(state), memory)

    def seen(self, state: Array) -> Array:
        """The inner controller's [N, its state_dim] states."""
        return state


@dataclass(frozen=True)
class Viewed(Wrapper):
    """Sees the state through a `view`: an affine map, an image encoder or `Poses`."""

    view: Callable[[Array], Array]

    def seen(self, state: Array) -> Array:
        return self.view(state)


@dataclass(frozen=True)
class Rearranged(Wrapper):
    """Sees these `columns` of the state."""

    columns: np.ndarray

    def seen(self, state: Array) -> Array:
        return take_columns(state, self.columns)


@dataclass(frozen=True)
class Rebounded(Wrapper):
    """Its actions are times `scale` plus `shift`, each [action_dim], and kept in [-1, 1]."""

    scale: np.ndarray
    shift: np.ndarray

    def act(self, state: Array, memory: Memory) -> tuple[Array, Memory]:
        action, memory = self.inner.act(state, memory)
        return clip(action * self.scale + self.shift, -1.0, 1.0), memory


def rebounded(controller: Controller, low: np.ndarray, high: np.ndarray, spec: Spec) -> Controller:
    """For a `controller` whose -1 and 1 mean `low` and `high`, the same actions within `spec`."""
    (low, high), (new_low, new_high) = (
        1.0 * np.reshape(bounds, (2, -1))
        for bounds in ([low, high], [spec.action_low, spec.action_high])
    )
    if spec.choices:
        return controller
    width = np.where(new_high > new_low, new_high - new_low, 1)
    scale = (high - low) / width
    shift = (high + low - new_high - new_low) / width
    return Rebounded(controller, scale.astype(np.float32), shift.astype(np.float32))


def rearranged(controller: Controller, own: Spec, spec: Spec) -> Controller:
    """A `controller` of states like `own`'s, for states like `spec`'s."""
    columns = own.columns_in(spec)
    if columns is None and not (own.form or spec.form) and own.state_dim == spec.state_dim:
        columns = np.arange(spec.state_dim)
    if columns is None or (own.action_dim, own.choices) != (spec.action_dim, spec.choices):
        raise InputError(
            f"has {spec.state_dim} state and {spec.action_dim} action columns, and the policy "
            f"needs {own.state_dim} and {own.action_dim}, of the same kind: an observation "
            f"{own.own_form.summary()}, not one {spec.own_form.summary()}"
        )
    unchanged = np.array_equal(columns, np.arange(spec.state_dim))
    return controller if unchanged else Rearranged(controller, columns)
