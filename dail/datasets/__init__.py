"""Recordings in other people's formats.

A format is a module with `read(path, selection)`, which yields `Take`s, and a line in `FORMATS`.
"""

import importlib
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dail.core.errors import InputError
from dail.datasets.takes import Selection, Take, check_take


def _hdf5_has(path: Path, key: str) -> bool:
    if path.is_dir() or path.suffix.lower() not in (".hdf5", ".h5", ".hdf"):
        return False
    import h5py

    with h5py.File(path, "r") as file:
        return key in file


# Name, which is also the module's, and how to recognise it.
FORMATS: dict[str, Callable[[Path], bool]] = {
    "minari": lambda path: any(
        each.is_file() for each in (path / "data" / "metadata.json", path / "metadata.json")
    ),
    "lerobot": lambda path: (path / "meta" / "info.json").is_file(),
    "robomimic": lambda path: _hdf5_has(path, "data"),
    "d4rl": lambda path: _hdf5_has(path, "observations"),
    "imitation": lambda path: path.is_file() and path.suffix.lower() == ".npz",
    "csv": lambda path: path.is_file() and path.suffix.lower() in (".csv", ".tsv", ".txt"),
}

# What the libraries raise on a file that is cut short or is not what its name says.
_DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, AssertionError)


@dataclass(frozen=True)
class Recording:
    """A file or folder of episodes in one of `FORMATS`. Nothing is read until asked for."""

    path: Path
    format: str
    selection: Selection

    def takes(self) -> Iterator[Take]:
        """Its episodes, checked, one at a time."""
        reader = importlib.import_module(f"dail.datasets.{self.format}")
        first = None
        try:
            for take in reader.read(self.path, self.selection):
                check_take(take, first := first or take)
                yield take
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        except (*_DAMAGE, zipfile.BadZipFile, RuntimeError) as error:
            raise _damaged(self.path, error) from error
        if first is None:
            raise InputError(f"{self.path}: there are no episodes in it; record it again")

    def summary(self) -> dict[str, Any]:
        """What `dail inspect` prints: counts, widths and the mean return."""
        steps, returns = [], []
        for take in self.takes():
            steps.append(len(take.actions))
            if take.rewards is not None:
                returns.append(take.rewards.sum(dtype=np.float64))
        summary = {"format": self.format, "episodes": len(steps), "steps": sum(steps)}
        summary |= {
            "observation_dim": take.observations.shape[1],
            "action_dim": take.actions.shape[1],
        }
        if take.desired is not None:
            summary["goal_dim"] = take.desired.shape[1]
        return summary | ({"mean_return": float(np.mean(returns))} if returns else {})


def read_recording(path: str | Path, selection: Selection | None = None) -> Recording:
    """Recognise the format at `path`. `selection` says which keys and split to read."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"there is no recording at {path}; check the path")
    if path.name == "main_data.hdf5" and FORMATS["minari"](path.parent):
        path = path.parent
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path}: the file is empty; copy or record it again")
    try:
        name = next((name for name, matches in FORMATS.items() if matches(path)), None)
    except OSError as error:
        raise _damaged(path, error) from error
    if name is None:
        raise InputError(
            f"{path} is not a recording that dail knows; give a Minari or LeRobot folder, a "
            "robomimic or D4RL .hdf5, an imitation .npz, or a .csv"
        )
    return Recording(path, name, selection or Selection())


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is truncated or damaged ({type(error).__name__}: {error}); copy it again"
    )
