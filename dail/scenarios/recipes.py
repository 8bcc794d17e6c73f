"""From a domain's `env` or `mjcf` keys to the recipe for its environment."""

from typing import Any

from dail.core.errors import InputError
from dail.envs.making import MJCF, MJCF_ARM, Recipe
from dail.scenarios.file import DomainFile, Scenario
from dail.scenarios.layout import Layout


def recipe_of(
    file: DomainFile, scenario: Scenario, expert: Layout | None, first_release: bool
) -> Recipe | None:
    """None for a domain of recordings alone. `expert` is given for the learner."""
    rest = str(scenario.path.parent), file.success == "any_step"
    if file.mjcf is None:
        if file.hand or file.scene:
            raise InputError("has a `hand` or a `scene`, which are for an arm's `mjcf`; add that")
        return None if file.env is None else Recipe(file.env, file.kwargs, *rest)
    if file.env:
        raise InputError("has both env and mjcf; keep one")
    names = file.effector, *file.objects, file.gripper or ""
    if file.goal or not all(isinstance(name, str) for name in names):
        raise InputError(
            "with mjcf, effector, objects and gripper are names, and there is no goal key"
        )
    from dail.envs.builtin.mjcf_arm import has_wide_servos  # it imports MuJoCo

    path = str(scenario.resolve(file.mjcf))
    kwargs: dict[str, Any] = {"dimensions": expert.position_dim} if expert else {}
    kwargs |= {"path": path, "effector": file.effector, "objects": list(file.objects)}
    if first_release and not (file.hand or file.scene):
        return Recipe(MJCF, kwargs | file.kwargs, *rest).as_in_first_release()
    if not (file.hand or file.scene or has_wide_servos(path)):
        kwargs |= {"gripper": file.gripper} if file.gripper else {}
        return Recipe(MJCF, kwargs | file.kwargs, *rest)
    grips = bool(file.gripper or (expert and expert.has_gripper))
    kwargs |= {"hand": str(scenario.resolve(file.hand))} if file.hand else {}
    kwargs |= {"scene": file.scene} if file.scene else {}
    return Recipe(MJCF_ARM, kwargs | {"grips": grips} | file.kwargs, *rest)
