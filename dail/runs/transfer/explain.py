"""A transfer's diagnosis, and the picture of what its learner meant to do beside what it did."""

from typing import Any

import numpy as np

from dail.control.arm_fit import learner_motion
from dail.core.episodes import Episode, load_motion
from dail.evaluation.diagnosis import diagnose, diagnose_gait
from dail.evaluation.likeness import diagnose_dynamics
from dail.experience.workspace import Workspace
from dail.method_table import METHODS
from dail.policies.policy import load_policy
from dail.runs.transfer.table import attempts_file
from dail.sampling.viewed import viewed

PICTURE = "paths.png"
_DRAWN = 4  # episodes


def explain(
    work: Workspace,
    measured: dict[str, Any],
    chosen: str = "",
    at_home: float | None = None,
    on_own_robot: float | None = None,
) -> dict[str, Any]:
    """The diagnosis of a workspace whose stages are done. Draws the `chosen` method's attempts."""
    if chosen in METHODS and METHODS[chosen].same_body:
        return measured | diagnose_dynamics(measured["methods"][chosen])
    if chosen in METHODS and METHODS[chosen].needs_velocity:
        return measured | diagnose_gait(measured["methods"][chosen])
    if not work.learner.layout.has_effector:  # every check reads its motion
        return measured | {"cause": None, "warnings": []}
    file, layout = attempts_file(work.folder, chosen), work.learner.layout
    attempts = load_motion(file) if file.exists() else []
    if attempts:
        from dail.evaluation.path_plot import draw_paths

        controller, drawn = load_policy(work.folder, chosen).controller, attempts[:_DRAWN]
        intended = [_intended(controller, each) for each in drawn]
        attempts = viewed(attempts, work.learner.poses)
        scenes = [layout.scenes(each.states) for each in attempts[:_DRAWN]]
        draw_paths(intended, scenes, work.folder / PICTURE)
    return diagnose(
        work.expert.layout,
        work.examples,
        layout,
        learner_motion(work),
        measured,
        attempts=attempts,
        model=measured["methods"].get(chosen),
        at_home=at_home,
        on_own_robot=on_own_robot,
    )


def _intended(controller: Any, episode: Episode) -> np.ndarray:
    """[T, position_dim]. The controller is deterministic, so the same states give the same path."""
    memory, path = controller.memory(1), []
    for state in episode.states[:-1]:
        _, memory = controller.act(state[None], memory)
        path.append(controller.intended(memory)[0])
    return np.array(path)
