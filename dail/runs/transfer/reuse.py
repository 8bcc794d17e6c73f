"""One alignment, many skills: taking over another run's learner save group.

`--alignment` copies the other run's learner and alignment save groups, and takes no learner step
before its evaluation, so its `learner_steps` is 0; `steps_by_method` keeps the original cost. Both
scenarios need the same learner robot: the same action bounds, and the same `robot`, effector and
gripper columns, which may have moved if the observation's size differs. With another expert robot,
frame or observation, the tracker is fitted again on the stored steps, and `anchored` and `gama` are
skipped. With other `kwargs`, which may describe the task or the robot, the robot is checked first.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dail.control.body_fit import MODEL
from dail.core import runs
from dail.core.episodes import Episode, load_motion, save_motion
from dail.core.errors import InputError
from dail.core.observations import NOWHERE
from dail.core.sources import Sources, digest, owned_by
from dail.core.specs import take_columns
from dail.core.stages import Stages
from dail.core.storage import content_of, load_arrays, read_json
from dail.envs.making import Recipe
from dail.experience.robot import limb_suffix
from dail.methods import FINETUNED
from dail.runs.transfer.wide import kept_columns, narrows
from dail.scenarios.domains import Domain
from dail.scenarios.narrowing import is_wide, named_columns

_COLUMNS = tuple(f"learner {key}" for key in ("robot", "effector", "gripper", "joints", "steady"))
_COLUMNS += ("learner base",)
_CONVENTIONS = ("learner offset", "learner gripper units", "learner rotation")
_OPTIONAL = ("learner/columns", "learner/episodes-more-play")  # parts of a learner's motion
_OF_ONE_TASK = ("learner/action-map", "learner/gait", f"learner/{FINETUNED}")
_MODEL = f"learner/{MODEL}"
_SIZES = ("learner observation size", "learner goal size")


def robots(expert: Domain, learner: Domain) -> dict[str, Any]:
    """What the fitted parts of an alignment depend on."""
    sizes = expert.spec.observation_dim, expert.spec.action_dim
    return {"expert observation size": sizes[0], "expert action size": sizes[1], **_robot(learner)}


def _robot(learner: Domain) -> dict[str, Any]:
    layout = learner.layout
    turns = [each.rotation for each in layout.hands if each.rotation]
    grippers = [each.gripper for each in layout.hands]
    return {
        "learner observation size": learner.spec.observation_dim,
        "learner goal size": learner.spec.goal_dim,
        "learner action bounds": [
            learner.spec.action_low.tolist(),
            learner.spec.action_high.tolist(),
        ],
        "learner effector": layout.position_columns,
        "learner robot": layout.body.columns,
        "learner gripper": layout.gripper_columns,
        "learner joints": layout.body.joints,
        "learner steady": [*layout.body.steady, *(c for each in turns for c in each.columns)],
        "learner frame": layout.frame.model_dump(mode="json"),
        "learner offset": [x for each in layout.hands for x in each.offset],
        "learner gripper units": [
            x for e in grippers for x in (e.closed, e.metres_per_unit, *e.weights)
        ],
        "learner rotation": [x for e in turns for x in (e.format, *e.degrees, e.symmetric)],
        "learner base": list(layout.body.base.columns) if layout.body.base else [],
    }


def stored_robots(source: Path) -> dict[str, Any]:
    """What `robots` gave for the run in `source`."""
    return runs.read_run(source)["robots"]


def check_reusable(source: Path, expert: Domain, learner: Domain) -> None:
    """Refuse a `source` that is not a finished transfer to this learner's robot."""
    run = runs.read_run(source)
    if "robots" not in run or not (source / runs.RESULTS).exists():
        raise InputError(f"--alignment {source} is not a finished transfer; give one's folder")
    stages = Stages(source)
    if not stages.has(_MODEL) and stages.has("learner/action-map"):
        raise InputError(
            f"--alignment {source} has only grounded's action map, which holds along its own "
            "expert's motion; run without --alignment"
        )
    if learner.layout.body.velocity or read_json(source / runs.RESULTS).get("chosen") == "pace":
        raise InputError(
            "a gait for a `velocity` is practised at its own expert's pace, and serves no other; "
            "run without --alignment"
        )
    if not stages.has(_MODEL):
        raise InputError(
            f"--alignment {source} has no {_MODEL}.safetensors; give a whole run folder, or run "
            "without it"
        )
    theirs = stored_robots(source)
    ours = robots(expert, learner)
    # Another task may bring other objects, which move the robot's columns along.
    moved = any(theirs[name] != ours[name] for name in _SIZES)
    names = ["learner action bounds", *_COLUMNS, *_CONVENTIONS * (len(learner.layout.hands) > 1)]
    for name in ours if learner.spec.sees_pixels else names:
        by_count = moved and name in _COLUMNS
        if len(theirs[name]) != len(ours[name]) if by_count else theirs[name] != ours[name]:
            raise InputError(
                f"--alignment {source} is for other robots: its {name} is {theirs[name]}, "
                f"not {ours[name]}; run without --alignment"
            )
    kept = kept_columns(stages, learner)
    serves = not moved and kept is not None and set(named_columns(learner.layout)) <= set(kept)
    if (kept is not None or narrows(stages, learner)) and not serves:
        raise InputError(
            f"--alignment {source} chose other columns of a wide observation than this "
            "scenario needs; run without --alignment"
        )


def _same_recipe(source: Path, learner: Domain) -> bool:
    recipe = runs.read_run(source)["recipes"]["learner"]
    if not (recipe and learner.recipe):
        return True
    other_task = {"task": None}  # a suite's task is no part of the robot
    theirs = Recipe(**recipe).as_seen_from(source).kwargs
    return theirs | other_task == learner.recipe.kwargs | other_task


def is_same_simulation(source: Path, learner: Domain) -> bool:
    """Whether `learner` has the environment, code and models of `source`'s, its task aside."""
    recipe = runs.read_run(source)["recipes"]["learner"]
    sources = owned_by("learner", learner.sources)
    same_name = bool(recipe and learner.recipe and recipe["name"] == learner.recipe.name)
    stored = runs.stored(source, "sources", {})
    return same_name and _same_recipe(source, learner) and sources.items() <= stored.items()


def alignment_sources(source: Path | None) -> Sources:
    """A digest of the robot's model and tracker in `source`."""
    return {"the alignment": digest(content_of(Stages(source).path(_MODEL)))} if source else {}


def fits_as_it_is(source: Path, expert: Domain, learner: Domain) -> bool:
    """Whether the fitted parts of `source` serve. If not, they are fitted again on its episodes."""
    return stored_robots(source) == robots(expert, learner) and not is_wide(expert.spec)


def copy_learner_group(source: Path, stages: Stages) -> None:
    """Copy the learner's and the alignment's save groups, as far as the run lacks them."""
    theirs = Stages(source)
    for output in theirs.outputs("learner/"):
        if output not in _OF_ONE_TASK:
            stages.borrow(theirs, output)


def copy_learner_motion(source: Path, stages: Stages, learner: Domain) -> None:
    """Copy only the robot's own motion, into the columns that it has in `learner`."""
    theirs = Stages(source)
    outputs = [f"learner/{name}" for name in ("episodes-rehearsal", "episodes-trial", "trial-lags")]
    tracker = load_arrays(theirs.path(_MODEL))[1].get("tracker")
    if tracker == "arms":
        suffixes = map(limb_suffix, range(len(learner.layout.hands)))
        outputs = [name + suffix for suffix in suffixes for name in outputs]
    if learner.layout.body.base:  # a gait knows nothing of the expert, the frame or other columns
        outputs = [*theirs.outputs("learner/episodes-practice"), _MODEL]
    if tracker in ("servo", "pinch"):  # which never rehearse
        outputs = []
    outputs.append("learner/episodes-play")
    if not (learner.recordings or all(map(theirs.has, outputs))):
        raise InputError(f"--alignment {source} holds no play; give the learner its recordings")

    def convert(output: str) -> None:
        episodes = in_our_columns(load_motion(theirs.path(output)), source, learner)
        save_motion(stages.path(output), episodes)

    for output in filter(theirs.has, (*_OPTIONAL, *outputs)):
        if "/episodes-" in output:
            stages.make(output, partial(convert, output))
        else:
            stages.borrow(theirs, output)


def in_our_columns(episodes: list[Episode], source: Path, learner: Domain) -> list[Episode]:
    """Episodes of `source`'s learner, with the robot's columns where `learner` has them."""
    theirs, ours = stored_robots(source), _robot(learner)
    chose_columns = kept_columns(Stages(source), learner) is not None  # then they are ours too
    if chose_columns or all(theirs[name] == ours[name] for name in _SIZES):
        return episodes
    columns = np.full(learner.spec.state_dim, NOWHERE)
    for name in _COLUMNS:
        columns[ours[name]] = theirs[name]
    return [replace(each, states=take_columns(each.states, columns)) for each in episodes]
