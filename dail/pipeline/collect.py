"""`dail collect`: a policy's episodes as a Minari dataset."""

import os
from pathlib import Path

from minari.dataset.minari_dataset import DATASET_ID_RE

from dail.core.episodes import count_steps
from dail.core.errors import InputError
from dail.core.seeding import stream
from dail.core.storage import new_folder, require_new
from dail.datasets import minari
from dail.pipeline.stored import Subject
from dail.policies.behaviours import Acting, Behaviour, Play, Uniform
from dail.policies.stochastic import Stochastic


def collect(
    subject: Subject, out: Path, episodes: int, seed: int, workers: int, noise: float, play: bool
) -> int:
    """Record `episodes` and return their steps. A stochastic policy samples its actions."""
    require_new(out)
    name = _dataset_name(out)
    spec, controller = subject.spec, subject.controller
    if noise < 0 or (noise and spec.choices):
        raise InputError("--noise must be 0 or more, and needs continuous actions")
    behaviour: Behaviour = Acting(controller, noise)
    if play:
        behaviour = Uniform(1, spec.choices) if spec.choices else Play(spec.action_dim)
    elif isinstance(controller, Stochastic) and not noise:
        behaviour = controller
    with subject.sampler(workers) as sampler:
        recorded = sampler.episodes(behaviour, episodes, stream(seed, "collect"))
        with new_folder(out) as scratch:
            minari.write(scratch, name, sampler.batch.env, sampler.spec, recorded)
    return count_steps(recorded)


def _dataset_name(out: Path) -> str:
    """Under Minari's own folder, a dataset's path is its id, and a wrong one breaks every list."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH") or Path.home() / ".minari" / "datasets")
    if not out.resolve().is_relative_to(root.resolve()):
        return out.name
    name = out.resolve().relative_to(root.resolve()).as_posix()
    valid = minari.dataset_id(name)
    if name != valid:
        raise InputError(
            f"{out} lies in Minari's folder, where a name must be a dataset id; "
            f"use --out {root / valid}"
        )
    if "data" in name.split("/") or not DATASET_ID_RE.fullmatch(name):
        raise InputError(f"Minari could not list {name}; use --out {root / valid.split('/')[-1]}")
    return name
