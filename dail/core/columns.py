"""The way in which a scenario names columns."""

import re

from dail.core.errors import InputError
from dail.core.specs import GOAL_KEYS, Spec

_COLUMNS = re.compile(r"(\w+)(?:\[(?:(-?\d*):(-?\d*)|(-?\d+(?:,-?\d+)*),?)\])?")


def parse_columns(text: str, spec: Spec, owner: str) -> list[int]:
    """The state columns of `observation[4:6]`, `observation[7,2,5]` or `achieved_goal`."""
    match = _COLUMNS.fullmatch(re.sub(r"\s*([][,:])\s*", r"\1", text.strip().lower()))
    if not match or match[1] not in GOAL_KEYS:
        raise InputError(
            f"must be one of {', '.join(GOAL_KEYS)}, alone or with columns as in "
            "observation[4:6] or observation[7,2,5]"
        )
    key, start, stop, listed = match.groups()
    part = range(spec.state_dim)[spec.parts[key]]
    bounds = [int(bound) if bound else None for bound in (start, stop)]
    indices = [int(index) for index in listed.split(",")] if listed else []
    if any(abs(bound or 0) > len(part) for bound in bounds) or any(
        not -len(part) <= index < len(part) for index in indices
    ):
        raise InputError(f"is outside {owner}'s {key}, which has {len(part)} columns")
    columns = [part[index] for index in indices] or list(part[slice(*bounds)])
    if not columns or len(set(columns)) < len(columns):
        raise InputError("must name at least one column, and none twice")
    return columns
