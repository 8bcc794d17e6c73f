"""A transfer's diagnosis, and the picture of what its learner meant to do beside what it did."""

from typing import Any

import numpy as np

from dail.controllers.interface import Controller
from dail.core.episodes import Episode, load_motion
from dail.core.folders import policy_file
from dail.evaluation.diagnosis import diagnose
from dail.method_base import TransferData
from dail.methods import method_named
from dail.policies.store import load_controller
from dail.runs.transfer.forecast import forecast
from dail.runs.transfer.table import attempts_file
from dail.sampling.viewed import viewed

PICTURE = "paths.png"
_DRAWN = 4  # episodes


def explain(
    data: TransferData,
    measured: dict[str, Any],
    chosen: str,
    at_home: float | None,
    on_own_robot: float | None,
) -> dict[str, Any]:
    """The diagnosis of a run whose stages are done. Draws the `chosen` method's attempts.

    Args:
        measured: As `Learned` has it.
        at_home: The expert's score.
        on_own_robot: The chosen method's, on the expert's robot.
    """
    method = method_named(chosen)
    figures = measured["methods"].get(chosen)
    if own := method.diagnose(figures):
        return measured | own
    layout = data.learner.layout
    if not (method.needs_body and layout.has_effector):  # every check reads its motion
        return measured | {"cause": None, "warnings": []}
    folder = data.learner.stages.folder
    file = attempts_file(folder, chosen)
    attempts = load_motion(file) if file.exists() else []
    seen = viewed(attempts, data.learner.domain.poses)
    controller = load_controller(policy_file(folder, chosen))[1]
    if attempts and "target" in controller.memory(1):
        from dail.evaluation.path_plot import draw_paths

        drawn = attempts[:_DRAWN]
        # Where episodes ran one at a time, a script may have a single memory for all.
        groups = [drawn] if data.learner.sampler.robot.lanes > 1 else [[each] for each in drawn]
        intended = [path for group in groups for path in _intended(controller, group)]
        draw_paths(
            intended, [layout.scenes(each.states) for each in seen[:_DRAWN]], folder / PICTURE
        )
    found = []
    for part in data.body.parts:
        foreseen = {} if layout.walks else {"forecast": forecast(part)}
        found.append(
            diagnose(
                part.expert.layout,
                part.expert.examples,
                part.robot.layout,
                part.motion(),
                part.errors() | measured | foreseen,
                attempts=seen,
                model=figures,
                at_home=at_home,
                on_own_robot=on_own_robot,
            )
        )
    return _of_the_robot(found, data.body.errors())


def _of_the_robot(arms: list[dict[str, Any]], errors: dict[str, Any]) -> dict[str, Any]:
    """The diagnosis of the first arm that has a fault; with every arm's, if there are several."""
    if len(arms) == 1:
        return arms[0]
    index = next((index for index, each in enumerate(arms) if each["cause"]), 0)
    warnings = [f"effector {index + 1}: {each}" for each in arms[index]["warnings"]]
    own = [{key: value for key, value in each.items() if key != "methods"} for each in arms]
    return arms[index] | errors | {"warnings": warnings, "effectors": own}


def _intended(controller: Controller, episodes: list[Episode]) -> list[np.ndarray]:
    """[T, position_dim] for each. The same states give the controller the same path again."""
    memory = controller.memory(len(episodes))
    targets = []
    for step in range(max(map(len, episodes))):
        states = np.stack([each.states[min(step, len(each) - 1)] for each in episodes])
        _, memory = controller.act(states, memory)
        targets.append(memory["target"])
    return [np.array(targets)[: len(each), lane] for lane, each in enumerate(episodes)]
