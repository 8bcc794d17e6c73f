"""Finding out, by the smallest motions, how an unknown arm's actions move it."""

from collections.abc import Callable

import numpy as np

from dail.core.specs import Spec
from dail.safety.drive import Drive
from dail.safety.drive_fit import POOR_DRIVE, fit_drive

_LISTENING = 6  # steps, which is longer than any usual delay
_WIGGLE = np.array([1, 1, 1, -1, -1, -1, 0, 0, 0, 0])
_SPEED, _TARGET = 0.15, 0.004  # of the actions' half range, in each step of a wiggle
_POOR_TARGETS = (
    0.85  # a soft servo still sags as it is probed, and a rough model is safer than none
)
_STILL = 0.01  # radians


def probing_steps(spec: Spec) -> int:
    """The most steps that `find_drive` takes."""
    return 2 * _LISTENING + len(_WIGGLE) * spec.action_dim


def as_targets(spec: Spec, values: np.ndarray, motors: np.ndarray) -> np.ndarray | None:
    """The action that asks these [channels] `motors` for `values` (radians), if they take such."""
    if len(values) > spec.action_dim:
        return None
    low, high = spec.action_low.ravel()[motors], spec.action_high.ravel()[motors]
    if np.allclose(np.abs([low, high]), 1):
        return None
    values = np.degrees(values) if (high - low).min() > 20 else values
    margin = 0.02 * (high - low)
    if (values < low - margin).any() or (values > high + margin).any():
        return None
    action = (spec.action_low.ravel() / 2 + spec.action_high.ravel() / 2).astype(np.float64)
    action[motors] = values
    return spec.from_env_actions(action[None])[0]


def find_drive(
    spec: Spec,
    read: Callable[[np.ndarray], np.ndarray],
    reset: Callable[[], np.ndarray],
    step: Callable[[np.ndarray], tuple[np.ndarray, bool]],
    ranges: np.ndarray | None,
    motors: np.ndarray,
) -> tuple[Drive | None, np.ndarray]:
    """The drive of the channels that `read` gives, or None if they are not servos'; and the states.

    It first sends what would hold them still if the actions were targets. If they are speeds after
    all, that costs a step or two of motion, where the opposite mistake would be a jump.

    Args:
        reset: Gives the first [1, state_dim] state.
        step: From an [action_dim] action to the next state, and whether the episode is over.
        ranges: [2, channels], over which actions in [-1, 1] may be targets.
        motors: [channels], the action of each, if they are targets.
    """
    episodes: list[tuple[list, list]] = [([reset()], [])]

    def now() -> np.ndarray:
        return read(episodes[-1][0][-1])[0]

    def normalised(values: np.ndarray) -> np.ndarray | None:
        if ranges is None or len(values) > spec.action_dim:
            return None
        unit = (2 * values - ranges.sum(axis=0)) / np.ptp(ranges, axis=0)
        return unit @ np.eye(spec.action_dim)[motors]

    def as_speeds(_: np.ndarray) -> np.ndarray:
        return np.zeros(spec.action_dim)

    start = now()

    def act(hold: Callable, changes: np.ndarray, still: float) -> bool:
        """Whether it stayed this `still`. A new target at each call would let a servo sag anew."""
        nonlocal start
        for change in changes:
            action = np.clip(hold(start) + change, -1, 1).astype(np.float32)
            state, is_over = step(action)
            episodes[-1][0].append(state)
            episodes[-1][1].append(action)
            if np.abs(now() - start).max() > still:
                start = now()
                return False
            if is_over:
                episodes.append(([reset()], []))
                start = now()
        return True

    guesses: list[Callable] = [
        lambda values: as_targets(spec, values, motors),
        as_speeds,
        normalised,
    ]
    guesses = [each for each in guesses if each(now()) is not None]
    listening = np.zeros((_LISTENING, 1))
    # A position servo may sag at first, and then stays.
    hold = next((each for each in guesses if act(each, listening, 3 * _STILL)), None)
    drive = None
    if hold:
        episodes[-1] = episodes[-1][0][-1:], []
        del episodes[:-1]
        wiggle = _SPEED * _WIGGLE if hold is as_speeds else _TARGET * _WIGGLE.cumsum()
        act(hold, np.kron(np.eye(spec.action_dim), wiggle[:, None]), np.inf)
        values = [read(np.vstack(states)) for states, actions in episodes if actions]
        sent = [np.array(actions) for _, actions in episodes if actions]
        known = None if hold is as_speeds else _of_targets(hold, values[0][0], motors)
        drive, misses = fit_drive(values, sent, len(now()), known)
        is_one_each = drive.mixing.sum(axis=0).max() == 1
        poor = POOR_DRIVE if hold is as_speeds else _POOR_TARGETS
        drive = drive if is_one_each and misses.max() < poor else None
    return drive, np.vstack([state for states, _ in episodes for state in states])


def _of_targets(
    hold: Callable[[np.ndarray], np.ndarray], values: np.ndarray, motors: np.ndarray
) -> Drive:
    """What the actions mean, if `hold` gives the one for [channels] `values`, as it has shown.

    A wiggle is too brief to show their scale, and an error there would pass for an obstacle.
    """
    count = len(values)
    here = hold(values)
    inwards = -np.copysign(_STILL, here[motors])
    scale = inwards / (hold(values + inwards) - here)[motors]
    unfitted: dict = dict.fromkeys(("absolute", "response", "sag", "give"), np.ones(count))
    zero = values - scale * here[motors]
    return Drive(mixing=np.eye(len(here))[motors], scale=scale, zero=zero, joints=count, **unfitted)
