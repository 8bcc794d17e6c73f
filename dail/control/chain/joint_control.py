"""The best linear controller of the joints and the fingers, given a model from `fit_servos`."""

import numpy as np

from dail.core.arrays import Affine

_HORIZON = 10  # steps; more than the longest delay that the remembered actions cover
_SMOOTHNESS = 0.25  # a change of the action that adds a fast step costs as much as this lag
_AT_SLEW = 1.5  # the same for the largest change that the limits allow; less, and they cut it
_PER_DELAY = 2.5  # times the first, for each step of delay


def servo_controller(model: Affine, speeds: np.ndarray, slews: np.ndarray, joints: int) -> Affine:
    """The first action of the best plan through `model`, for a reference that goes straight on.

    Its inputs are the model's without the present action; then the way to the reference, and that
    reference's step, both in units of `speeds`; then what a load adds to the `joints`' steps.
    `slews` are the most that each action may change in a step; infinite if there is no such limit.
    """
    size = model.size
    actions = len(slews)
    known = len(model.matrix) - actions
    width = known + 2 * size + joints + 1
    # Everything is linear in the inputs, a constant, and the plan: each row below is one of those.
    ends = np.cumsum([size, size, known - 2 * size, size, size, joints, 1])
    place, change, past, lag, step, load, one, plan = np.split(
        np.eye(width + _HORIZON * actions), ends, 1
    )
    reference = place + lag * speeds
    costs = []
    effect = np.linalg.norm(model.matrix[2 * size :] / speeds, axis=1).reshape(-1, actions).max(0)
    # The longer it must predict, the more an arm's changing inertia upsets a brisk controller.
    effect = effect * (1 + _PER_DELAY * delay_of(model, actions, joints))
    price = _SMOOTHNESS * (effect + 1e-3) + _AT_SLEW / slews
    for action in np.split(plan, _HORIZON, axis=1):
        costs.append(price * (action - past[:, :actions]))
        change = np.hstack([place, change, past, action]) @ model.matrix + one * model.offset
        change += load @ np.eye(joints, size)
        place = place + change
        past = np.hstack([action, past[:, :-actions]])
        costs.append((reference - place) / speeds)
        reference = reference + step * speeds
    given, planned = np.split(np.hstack(costs), [width])
    first = -np.linalg.lstsq(planned.T, given.T)[0][:actions].T.astype(np.float32)
    return Affine(first[:-1], first[-1])


def top_speed(model: Affine, column: int) -> float:
    """The step that a column of `fit_servos`'s model settles on under full actions."""
    size = model.size
    inertia = model.matrix[size + column, column]
    return float(abs(model.matrix[2 * size :, column].sum()) / max(1 - inertia, 1e-3))


def holding_action(model: Affine, actions: int) -> Affine:
    """From the model's columns to the action under which they stay still. Speeds hold at zero."""
    size = model.size
    effects = model.matrix[2 * size :].reshape(-1, actions, size).sum(axis=0)
    undo = -np.linalg.pinv(effects)
    return Affine((model.matrix[:size] @ undo).astype("f"), (model.offset @ undo).astype("f"))


def delay_of(model: Affine, actions: int, joints: int) -> int:
    """The steps for which an action does next to nothing to the `joints`."""
    effects = model.matrix[2 * model.size :, :joints].reshape(-1, actions, joints)
    effects = np.abs(np.roll(effects, 1, axis=0)).sum(axis=1)
    return int(np.median((effects > 0.3 * effects.max(axis=0)).argmax(axis=0)))


def ramp_lags(model: Affine, joints: int) -> np.ndarray:
    """[joints], the steps by which each position servo trails a moving target; 0 for others."""
    pulls = -model.matrix.diagonal()[:joints]
    inertias = model.matrix[model.size :].diagonal()[:joints]
    return np.where(pulls > 0, (1 - inertias) / np.maximum(pulls, 1e-9) - 1, 0).clip(0, _HORIZON)
