"""Importing the modules that a command or a scenario names."""

import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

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
    module, _, name = reference.partition(":")
    function = getattr(import_module(module, folder), name, None)
    if not callable(function):
        raise InputError(f"the module {module!r} has no callable {name!r}; check the name")
    return function
