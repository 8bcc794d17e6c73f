"""One alignment, many skills: taking over another run's learner save group."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dail.core import runs
from dail.core.episodes import load_motion, save_motion
from dail.core.errors import InputError
from dail.core.observations import NOWHERE
from dail.core.specs import take_columns
from dail.core.storage import write_bytes
from dail.methods import REFINEMENTS
from dail.scenarios.domains import Domain

log = logging.getLogger(__name__)

_COLUMNS = tuple(f"learner {key}" for key in ("robot", "effector", "gripper", "joints", "steady"))
_SIZES = ("learner observation size", "learner goal size")
# Runs of the first release record neither, and have these values.
_ADDED_LATER = {"learner offset": [], "learner gripper units": [0.0, 1.0]}


def robots(expert: Domain, learner: Domain) -> dict[str, Any]:
    """What the fitted parts of an alignment depend on."""
    layout = learner.layout
    return {
        "expert observation size": expert.spec.observation_dim,
        "expert action size": expert.spec.action_dim,
        "learner observation size": learner.spec.observation_dim,
        "learner goal size": learner.spec.goal_dim,
        "learner action bounds": [
            learner.spec.action_low.tolist(),
            learner.spec.action_high.tolist(),
        ],
        "learner effector": layout.effector_columns,
        "learner robot": layout.robot_columns,
        "learner gripper": layout.gripper_columns,
        "learner joints": layout.joint_columns,
        "learner steady": [*layout.steady_columns, *layout.rotation_columns],
        "learner frame": layout.frame.model_dump(mode="json"),
        "learner offset": list(layout.offsets[0]),
        "learner gripper units": list(layout.gripper_units),
    }


def _stored(source: Path) -> dict[str, Any]:
    return _ADDED_LATER | runs.read_run(source)["robots"]


def check_reusable(source: Path, expert: Domain, learner: Domain) -> None:
    """Refuse a `source` that is not a finished transfer to this learner's robot."""
    run = runs.read_run(source)
    if "robots" not in run or not (source / runs.RESULTS).exists():
        raise InputError(f"--alignment {source} is not a finished transfer; give one's folder")
    theirs, ours = _stored(source), robots(expert, learner)
    # Another task may bring other objects, which move the robot's columns along.
    moved = any(theirs[name] != ours[name] for name in _SIZES)
    for name in ours if learner.spec.sees_pixels else ("learner action bounds", *_COLUMNS):
        by_count = moved and name in _COLUMNS
        if len(theirs[name]) != len(ours[name]) if by_count else theirs[name] != ours[name]:
            raise InputError(
                f"--alignment {source} is for other robots: its {name} is {theirs[name]}, "
                f"not {ours[name]}; run without --alignment"
            )
    recipe = run["recipes"]["learner"]
    other_task = {"task": None}  # a suite's task is no part of the robot
    if (
        recipe
        and learner.recipe
        and recipe["kwargs"] | other_task != learner.recipe.kwargs | other_task
    ):
        log.warning(
            "the learner's kwargs differ from those in %s; its alignment holds only if the "
            "robot is the same",
            source,
        )


def fits_as_it_is(source: Path, expert: Domain, learner: Domain) -> bool:
    """Whether the fitted parts of `source` serve. If not, they are fitted again on its episodes."""
    return _stored(source) == robots(expert, learner)


def copy_learner_group(source: Path, folder: Path) -> None:
    """Copy what `source` learned about the learner, and `folder` does not hold yet."""
    for path in (source / "learner").glob("[!.]*.safetensors"):
        target = folder / "learner" / path.name
        if not target.exists() and path.stem not in REFINEMENTS:  # those know their target task
            write_bytes(target, path.read_bytes())


def copy_learner_motion(source: Path, folder: Path, expert: Domain, learner: Domain) -> None:
    """Copy only the robot's own motion, into the columns that it has in `learner`."""
    theirs, ours = _stored(source), robots(expert, learner)
    columns = np.arange(learner.spec.state_dim)
    if any(theirs[name] != ours[name] for name in _SIZES):
        columns[:] = NOWHERE
        for name in _COLUMNS:
            columns[ours[name]] = theirs[name]
    for name in ("episodes-play", "episodes-rehearsal", "episodes-trial", "trial-lags"):
        path, target = (each / "learner" / f"{name}.safetensors" for each in (source, folder))
        if not path.exists() and not learner.recordings:
            raise InputError(f"--alignment {source} holds no play; give the learner its recordings")
        if target.exists() or not path.exists():
            continue
        if name.startswith("episodes"):
            moved = [replace(e, states=take_columns(e.states, columns)) for e in load_motion(path)]
            save_motion(target, moved)
        else:
            write_bytes(target, path.read_bytes())
