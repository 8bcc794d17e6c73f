"""Importing the modules that a command or a scenario names."""

import importlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from dail.core.errors import InputError


def import_module(name: str, folder: str) -> ModuleType:
    """Import `name`, looking also in `folder` and in the current folder."""
    for path in (Path.cwd(), Path(folder).resolve()):
        if str(path) not in sys.path:
            sys.path.insert(0, str(path))
    try:
        return importlib.import_module(name)
    except Exception as error:  # the module is the user's code
        raise InputError(
            f"cannot import {name!r} ({type(error).__name__}: {error}); it must be installed, "
            "or lie in the current folder or beside the scenario file"
        ) from error


def import_callable(reference: str, folder: str) -> Callable:
    """The callable that `module:name` refers to."""
    return import_object(reference, folder, ["__call__"])


def import_object(reference: str, folder: str, methods: Sequence[str]) -> Any:
    """What `module:name` refers to, which must have one of `methods`."""
    module, _, name = reference.partition(":")
    found = getattr(import_module(module, folder), name, None)
    if not any(hasattr(found, method) for method in methods):
        raise InputError(f"the module {module!r} has no callable {name!r}; check the name")
    return found
