"""Recordings in other people's formats.

What to give, and what the observation is unless `columns.keys` says otherwise:

- Minari (HDF5, Arrow, Parquet): the dataset's folder. It observes every array but cameras and text,
  by sorted key; nested keys are joined with `.`. `achieved_goal` and `desired_goal` are read as
  goals, nested or not; dicts and tuples of actions are joined.
- robomimic, LIBERO: the `.hdf5`. It observes the arrays of one or two axes at the top of `obs`, by
  sorted key; those in groups are `group/key`. A `split` is a `mask`. `dones` is ignored, since it
  marks success; `keys` may name `states`.
- robosuite's raw `states`: `demo.hdf5`, or its folder. It observes every joint of the stored model,
  and the parts that the scenario names. Old releases keep the model in `models/` beside it.
- ALOHA: an `episode_N.hdf5`, or their folder. It observes the plain arrays of `observations`.
- ManiSkill: the `.h5`. It observes the plain arrays of `obs` and `env_states`, by their paths.
  `success` is read.
- Diffusion Policy (Zarr 2): the `.zarr` folder. It observes `state`, or else every plain array.
  Needs the `zarr` extra; only plain numbers and compressors are opened.
- D4RL: the `.hdf5`. It observes `observations`; if that is a group, its arrays of one or two axes.
  An episode ends on `terminals` or `timeouts`, where `next_observations` is not the next row, or
  with the file.
- LeRobot v2, v3: the dataset's folder. It observes `observation.state`, or `state`. A `split` is
  one of `splits`. `action` or `actions`, and `next.reward`; repeated or missing frames are refused.
- imitation: the `.npz`, or the Hugging Face folder. It observes `obs`. The pickled `infos` is never
  opened; `terminal` counts only for episodes shorter than the longest.
- CSV: the `.csv`.

Arrow and Parquet files need the `lerobot` extra. Arrays of any shape are flattened. `keys` or
`split` for a format that has none is refused.

Episodes and steps are counted against what the file says it holds, so a partial download is read as
far as it goes, with a warning. A truncated file, an empty episode, a NaN or a wrong shape is
refused with the file, the episode and the cause. So are actions far outside the environment's
bounds (over 4.5 times, in more than 1% of steps), unless `columns.clip_actions = true` says that
the robot itself clipped them.

Files that are used together must have the same keys and column names, unless they are of several
robots, and each key goes where the environment has it. An expert's files at several rates are
thinned to the slowest; a learner's are refused.

What is read of a recording may hold 4 GiB of numbers (a CSV, 4 GiB of text in lines of 4 MiB) and
100,000 columns; both are checked from headers before any array is read. A learner needs at least
300 steps, and so does an expert for any method but `replay`. A domain has at most 20,000 columns. A
transfer keeps all of its recordings in memory.

A format is a module with `read(path, selection)`, which yields `Take`s, and a line in `FORMATS`. It
calls `check_size` on the file's headers first, and obeys the `Selection` or refuses it. Shapes and
NaNs are checked for it, and so are the counts if it has `totals(path, selection)`. A writer has
`write_clips(path, origin, clips)`, and a line in `dail.runs.playback.collect.WRITERS`.
"""

import importlib
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dail.core.errors import InputError
from dail.datasets.takes import Selection, Take, Totals, check_take

log = logging.getLogger(__name__)


def _hdf5_has(path: Path, pattern: str) -> bool:
    if path.is_dir() or path.suffix.lower() not in (".hdf5", ".h5", ".hdf"):
        return False
    import h5py

    with h5py.File(path, "r") as file:
        return any(re.fullmatch(pattern, key) for key in file)


# Name, which is also the module's, and how to recognise it.
FORMATS: dict[str, Callable[[Path], bool]] = {
    "minari": lambda path: any(
        each.is_file() for each in (path / "data" / "metadata.json", path / "metadata.json")
    ),
    "lerobot": lambda path: (path / "meta" / "info.json").is_file(),
    "robomimic": lambda path: _hdf5_has(path, "data"),
    "maniskill": lambda path: _hdf5_has(path, r"traj_\d+"),
    "aloha": lambda path: _hdf5_has(path, "action") or any(path.glob("episode_*.hdf5")),
    "diffusion_policy": lambda path: (path / "meta" / "episode_ends" / ".zarray").is_file(),
    "d4rl": lambda path: _hdf5_has(path, "observations"),
    "imitation": lambda path: (
        (path / "state.json").is_file() if path.is_dir() else path.suffix.lower() == ".npz"
    ),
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
        first, episodes, steps = None, 0, 0
        try:
            for take in reader.read(self.path, self.selection):
                check_take(take, first := first or take)
                episodes, steps = episodes + 1, steps + len(take.actions)
                yield take
            listed = (
                reader.totals(self.path, self.selection) if hasattr(reader, "totals") else Totals()
            )
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        except (*_DAMAGE, zipfile.BadZipFile, RuntimeError) as error:
            raise _damaged(self.path, error) from error
        if first is None:
            raise InputError(f"{self.path}: there are no episodes in it; record it again")
        self._compare(Totals(episodes, steps), listed)

    def _compare(self, found: Totals, listed: Totals) -> None:
        for unit, count, said in zip(Totals._fields, found, listed, strict=True):
            if said and count != said:
                text = "holds %d of its %s %s; a partial download?"
                text = text if (count or 0) < said else "holds %d, and says that it holds %s %s"
                log.warning(f"warning: %s {text}", self.path, count, said, unit)
                return

    def summary(self) -> dict[str, Any]:
        """What `dail inspect` prints: counts, widths and the mean return."""
        steps, returns = [], []
        tasks: Counter[str] = Counter()
        for take in self.takes():
            steps.append(len(take.actions))
            tasks.update([take.task] if take.task else [])
            if take.rewards is not None:
                returns.append(take.rewards.sum(dtype=np.float64))
        summary = {"format": self.format, "episodes": len(steps), "steps": sum(steps)}
        summary |= {
            "observation_dim": take.observations.shape[1],
            "action_dim": take.actions.shape[1],
        }
        if take.desired is not None:
            summary["goal_dim"] = take.desired.shape[1]
        if len(tasks) > 1:
            summary["tasks"] = dict(tasks)
        return summary | ({"mean_return": float(np.mean(returns))} if returns else {})


def read_recording(path: str | Path, selection: Selection | None = None) -> Recording:
    """Recognise the format at `path`. `selection` says which keys and split to read."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"there is no recording at {path}; check the path")
    if path.name == "main_data.hdf5" and FORMATS["minari"](path.parent):
        path = path.parent
    if (path / "demo.hdf5").is_file():  # as robosuite's own scripts take it
        path = path / "demo.hdf5"
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path}: the file is empty; copy or record it again")
    try:
        name = next((name for name, matches in FORMATS.items() if matches(path)), None)
    except OSError as error:
        raise _damaged(path, error) from error
    if name is None:
        raise InputError(
            f"{path} is not a recording that dail knows; give a Minari, LeRobot, Zarr or imitation "
            "folder, an HDF5 file of robomimic, robosuite, LIBERO, ALOHA, ManiSkill or D4RL, an "
            "imitation .npz, or a .csv"
        )
    return Recording(path, name, selection or Selection())


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is truncated or damaged ({type(error).__name__}: {error}); copy it again"
    )
