"""One alignment, many skills: taking over another run's learner save group."""

import logging
from pathlib import Path
from typing import Any

from dail.core import runs
from dail.core.errors import InputError
from dail.core.storage import write_bytes
from dail.methods import REFINEMENTS
from dail.scenarios.domains import Domain

log = logging.getLogger(__name__)


def robots(expert: Domain, learner: Domain) -> dict[str, Any]:
    """What must stay the same for an alignment to hold."""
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
        "learner steady": layout.steady_columns,
        "learner frame": layout.frame.model_dump(mode="json"),
    }


def check_reusable(source: Path, expert: Domain, learner: Domain) -> None:
    """Refuse a `source` that is not a finished transfer to this learner."""
    run = runs.read_run(source)
    if "robots" not in run or not (source / runs.RESULTS).exists():
        raise InputError(f"--alignment {source} is not a finished transfer; give one's folder")
    for name, ours in robots(expert, learner).items():
        if run["robots"][name] != ours:
            raise InputError(
                f"--alignment {source} is for other robots: its {name} is {run['robots'][name]}, "
                f"not {ours}; run without --alignment"
            )
    recipe = run["recipes"]["learner"]
    if recipe and learner.recipe and recipe["kwargs"] != learner.recipe.kwargs:
        log.warning(
            "the learner's kwargs differ from those in %s; its alignment holds only if the "
            "robot is the same",
            source,
        )


def copy_learner_group(source: Path, folder: Path) -> None:
    """Copy what `source` learned about the learner, and `folder` does not hold yet."""
    for path in (source / "learner").glob("[!.]*.safetensors"):
        target = folder / "learner" / path.name
        if not target.exists() and path.stem not in REFINEMENTS:  # those know their target task
            write_bytes(target, path.read_bytes())
