"""Fingers that mirror each other in a recording, as a Panda's do: one reads +x, the other -x."""

import logging
from dataclasses import replace

import numpy as np

from dail.scenarios.column_groups import GripperColumns
from dail.scenarios.layout import Layout

log = logging.getLogger(__name__)
_CANCELLED = 0.1  # of their difference's range


def mirror_each_other(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two [N] columns move by opposite amounts, and cancel unless an object shifts both."""
    ours, theirs = np.diff(first), np.diff(second)
    are_opposed = ours @ theirs < -0.25 * (ours @ ours + theirs @ theirs)
    least = np.percentile(np.abs(first + second), 20)
    return bool(are_opposed and least < _CANCELLED * np.ptp(first - second))


def with_both_fingers(layout: Layout, states: np.ndarray) -> Layout:
    """`layout`, whose openings are the gaps between such fingers in the [N, state_dim] `states`.

    Their sum says nothing, and one alone reads where the object sits as much as how wide it is.
    """
    observed = states[:, : layout.spec.observation_dim]
    hands = (replace(each, gripper=_gap(each.gripper, observed)) for each in layout.hands)
    return replace(layout, hands=tuple(hands))


def _gap(gripper: GripperColumns, observed: np.ndarray) -> GripperColumns:
    if gripper.weights or len(gripper.columns) not in (1, 2):
        return gripper
    first, *named = gripper.columns
    beside = [each for each in (first + 1, first - 1) if 0 <= each < observed.shape[1]]
    for other in named or beside:
        if mirror_each_other(observed[:, first], observed[:, other]):
            weight = (
                float(np.sign(np.mean(observed[:, first] - observed[:, other]))) if named else 0.5
            )
            if named:
                log.warning("warning: the gripper's columns cancel, so their difference is read")
            return replace(gripper, columns=[first, other], weights=(weight, -weight))
    return gripper
