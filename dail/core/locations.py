"""Where the shipped scenarios, robots and experts are, and which files are the user's own."""

import os
import sysconfig
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds `data` inside the package; a checkout holds it beside the package.
DATA = PACKAGE / "data" if (PACKAGE / "data").is_dir() else PACKAGE.parent / "data"
_LIBRARIES = ("site-packages", "dist-packages")


def is_own(file: Path) -> bool:
    """Whether `file` is the user's own: not Python's, an installed package's or dail's."""
    homes = (PACKAGE, DATA, Path(sysconfig.get_path("stdlib")))
    return not (set(_LIBRARIES) & set(file.parts) or any(map(file.is_relative_to, homes)))


def way_to(path: Path, start: Path) -> str:
    """`path` as seen from the folder `start`; absolute if they lie on two drives of Windows."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return path.as_posix()
