"""Adapters for other people's suites of tasks.

An adapter is a module with `tasks()`, `task_name(text)` and `table(task, arm)`: the keys of a
scenario's domain for that task, on the suite's own robot or on an `arm` under joint control.
"""

import importlib
from types import ModuleType

from dail.core.errors import require_extra, unknown

SUITES = ("metaworld", "robosuite")  # each is also the extra that installs it


def adapter(suite: str) -> ModuleType:
    """The adapter of `suite`."""
    if suite not in SUITES:
        raise unknown("suite", suite, SUITES)
    with require_extra(suite, f"the suite {suite}"):
        return importlib.import_module(f"{__name__}.{suite}")
