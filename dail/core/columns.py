"""The way in which a scenario names columns."""

import re
from collections.abc import Collection, Mapping, Sequence

from dail.core.errors import InputError
from dail.core.specs import Spec

_BETWEEN_KEYS = re.compile(r",(?![^[]*\])")
_INDICES = re.compile(r"(?:\[(?:(-?\d*):(-?\d*)|(-?\d+(?:,-?\d+)*),?)\])?")


def split_key(text: str, keys: Collection[str] = ()) -> tuple[str, str]:
    """The key in `KEY[2:5]`, and its brackets. Case counts only where two `keys` differ by it."""
    key, bracket, indices = text.strip().rpartition("[")
    if not bracket or text in keys:
        key, bracket, indices = text, "", ""
    key = key.strip()
    alike = [each for each in keys if each.lower() == key.lower()]
    return alike[0] if len(alike) == 1 else key, re.sub(r"\s*([][,:])\s*", r"\1", bracket + indices)


def keys_in(text: str, keys: Collection[str] = ()) -> list[str]:
    """The key of each part of a `text` with commas between its parts."""
    return [split_key(part, keys)[0] for part in _BETWEEN_KEYS.split(text)]


def parse_columns(text: str, spec: Spec, owner: str) -> list[int]:
    """The state columns of `KEY`, `KEY[4:6]` or `KEY[7,2,5]`. Errors name the `owner`.

    Several may stand with commas between, and `KEY` may stand for `KEY.x, KEY.y, KEY.z`.
    """
    keys = spec.columns_by_key
    first = split_key(text, keys)[0]
    names = [text] if "," in first and first in keys else _BETWEEN_KEYS.split(text)
    axes = [f"{text.strip()}.{axis}" for axis in "xyz"]
    if text.strip() not in keys and set(axes) <= set(keys):
        names = axes
    columns = [column for name in names for column in _of_one_key(name, keys, owner)]
    if not columns or len(set(columns)) < len(columns):
        raise InputError("must name at least one column, and none twice")
    return columns


def _of_one_key(text: str, keys: Mapping[str, list[int]], owner: str) -> list[int]:
    key, brackets = split_key(text, keys)
    match = _INDICES.fullmatch(brackets)
    if not match or key not in keys:
        first = next(iter(keys))
        raise InputError(
            f"must be one of {', '.join(keys)}, alone or with columns as in "
            f"{first}[4:6] or {first}[7,2,5]"
        )
    (start, stop, listed), part = match.groups(), keys[key]
    bounds = [int(bound) if bound else None for bound in (start, stop)]
    indices = [int(index) for index in listed.split(",")] if listed else []
    if any(abs(bound or 0) > len(part) for bound in bounds) or any(
        not -len(part) <= index < len(part) for index in indices
    ):
        raise InputError(f"is outside {owner}'s {key}, which has {len(part)} columns")
    return [part[index] for index in indices] or part[slice(*bounds)]


def name_columns(columns: Sequence[int], spec: Spec) -> str | None:
    """The inverse of `parse_columns`; None if no one key holds all of these state columns."""
    for key, part in spec.columns_by_key.items():
        if set(columns) <= set(part):
            indices = [part.index(column) for column in columns]
            if list(columns) == part:
                return key
            if len(indices) > 1 and indices == list(range(indices[0], indices[-1] + 1)):
                return f"{key}[{indices[0]}:{indices[-1] + 1}]"
            return f"{key}[{','.join(map(str, indices))}]"
    return None
