"""Other packages' transfer methods, found through their entry points."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from dail.core.errors import InputError
from dail.core.user_code import failure

GROUP = "dail.methods"


def installed() -> dict[str, EntryPoint]:
    """Each plug-in method's entry point, by name. None is imported yet."""
    return {each.name: each for each in sorted(entry_points(group=GROUP), key=lambda e: e.name)}


def load(entry: EntryPoint) -> Any:
    """The class that an `entry` point names."""
    try:
        return entry.load()
    except Exception as error:  # the package is the user's code
        raise InputError(
            f"cannot load the method {entry.name!r} from {entry.value} ({failure(error)}); "
            "mend that package, or uninstall it"
        ) from error
