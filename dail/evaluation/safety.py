"""How safely a limited arm moved."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from dail.core.episodes import Episode
from dail.robots.careful import CONTACT, JOINT_SPEED, LIMITED, MINUTES

Safety = dict[str, Any]


def safety_of(episodes: Sequence[Episode]) -> Safety | None:
    """The figures of episodes that still have their `infos`; None for a robot with no limits.

    `contacts` counts episodes, and is None unless a simulator reports them.
    """
    if not episodes or any(LIMITED not in each.infos for each in episodes):
        return None
    infos = [each.infos for each in episodes]
    return {
        "resets": len(episodes),
        "minutes": float(sum(each[MINUTES].sum() for each in infos)),
        "minutes_at_a_limit": float(sum((each[MINUTES] * each[LIMITED]).sum() for each in infos)),
        "peak_joint_speed": float(max(each[JOINT_SPEED].max() for each in infos)),
        "contacts": sum(bool(np.any(each.get(CONTACT))) for each in infos)
        if CONTACT in infos[0]
        else None,
    }


def added(parts: Iterable[Safety | None]) -> Safety | None:
    """The figures of several sets of episodes together."""
    found = [each for each in parts if each]
    if not found:
        return None
    columns = {key: [each[key] for each in found] for key in found[0]}
    whole = {key: None if None in values else sum(values) for key, values in columns.items()}
    return whole | {"peak_joint_speed": max(columns["peak_joint_speed"])}


def safety_table(rows: Mapping[str, Safety]) -> str:
    """A line for each named set of figures."""
    lines = [
        f"{'':12}{'contacts':>9}{'peak rad/s':>12}{'at a limit':>12}{'resets':>8}{'minutes':>9}"
    ]
    for name, row in rows.items():
        contacts = "-" if row["contacts"] is None else row["contacts"]
        limited = row["minutes_at_a_limit"] / row["minutes"]
        lines.append(
            f"{name:12}{contacts:>9}{row['peak_joint_speed']:>12.2f}{limited:>12.0%}"
            f"{row['resets']:>8}{row['minutes']:>9.1f}"
        )
    return "\n".join(lines)
