"""What all settings share: validated values, and one-line errors about them."""

import json
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dail.core.errors import InputError, unknown

Count = Annotated[int, Field(ge=1, le=10**9)]
Episodes = Annotated[int, Field(ge=1, le=10**6)]  # their states are all held in memory
Processes = Annotated[int, Field(ge=1, le=1024)]
Natural = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Sizes = Annotated[tuple[Count, ...], Field(min_length=1)]


class Group(BaseModel):
    """Immutable, validated values that refuse unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


G = TypeVar("G", bound=BaseModel)


def validate(kind: type[G], values: Mapping[str, Any] | BaseModel, noun: str = "setting") -> G:
    """`values` as a `kind`, or a one-line `InputError` about the first fault."""
    if isinstance(values, kind):
        return values
    if isinstance(values, BaseModel):
        values = values.model_dump()
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        raise explain(error, kind, noun) from error


def explain(
    error: ValidationError, kind: type[BaseModel], noun: str, above: str = ""
) -> InputError:
    """pydantic's `error` about a `kind` as one line, in which a field is called a `noun`.

    `above` goes before the field's name, if `error` is about a group inside `kind`.
    """
    # A misspelt key also makes the right one missing; the misspelling is the cause.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    path = [part for part in fault["loc"] if isinstance(part, str)]
    if fault["type"] == "extra_forbidden":
        for part in path[:-1]:
            kind = next(_tables_in(kind.model_fields[part].annotation))
        where = f"[{'.'.join(path[:-1])}] " if path[:-1] else ""
        return InputError(f"{where}{unknown(noun, path[-1], kind.model_fields)}")
    if fault["type"] == "missing":
        return InputError(f"the {noun} {'.'.join(path)} is missing; add it")
    cause = fault["msg"].removeprefix("Value error, ")
    return InputError(f"{noun} {above}{'.'.join(path)} = {fault['input']!r}: {cause}")


def _tables_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for each in get_args(annotation):
        yield from _tables_in(each)


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Nested settings, with `overrides` winning."""
    merged = dict(base)
    for key, value in overrides.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both else value
    return merged


Texts = Annotated[tuple[str, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]


def text_or(table: type[Group], *words: str) -> BeforeValidator:
    """For a key that is text, or one of `words` if any are given, or else a `table`."""

    def check(value: Any) -> Any:
        if isinstance(value, Mapping | table):
            return validate(table, value, "key")
        if not isinstance(value, str) or (words and value.lower() not in words):
            text = " or ".join(f'"{word}"' for word in words) or "text"
            raise ValueError(f"must be {text}, or a table of {', '.join(table.model_fields)}")
        return value.lower() if words else value

    return BeforeValidator(check)


def storable(kwargs: dict[str, Any]) -> dict[str, Any]:
    """An environment's `kwargs`, if a run folder can record them."""
    for key, value in kwargs.items():
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            raise InputError(
                f"kwargs has {key} = {value}, which a run cannot record; write a finite number, "
                "text, a list or a table"
            ) from None
    return kwargs
