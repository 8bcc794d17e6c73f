"""From a domain's `env`, `model` or `driver` keys to the recipe for its environment."""

import math
from dataclasses import replace
from typing import Any

from dail.core.errors import InputError
from dail.core.specs import LONGEST_EPISODE
from dail.envs import DRIVER, MJCF, MJCF_ARM, derived
from dail.envs.making import Recipe
from dail.scenarios.column_groups import RotationColumns
from dail.scenarios.file import Scenario
from dail.scenarios.keys import DomainFile, LearnerFile, as_point, is_none
from dail.scenarios.layout import Layout
from dail.scenarios.seen_objects import image_keys, seen_objects, with_object_keys

_OF_A_DRIVER = ("units", "rate", "seconds", "reset")


def with_one_model(file: DomainFile) -> DomainFile:
    """The table, with a `model` that stands alone as its `mjcf`."""
    has_driver = bool(getattr(file, "driver", None))
    if file.model and file.mjcf:
        raise InputError("has both model and mjcf; keep one")
    if has_driver and (file.env or file.suite or file.mjcf or not file.model):
        raise InputError("has a `driver`, which needs a `model` and no env, suite or mjcf")
    if not has_driver and (odd := [key for key in _OF_A_DRIVER if key in file.model_fields_set]):
        raise InputError(f"has `{odd[0]}`, which is for a `driver`; leave it out")
    if file.model and not (file.env or has_driver):
        return file.model_copy(update={"mjcf": file.model, "model": None})
    return file


def recipe_of(
    file: DomainFile, scenario: Scenario, expert: Layout | None, first_release: bool
) -> tuple[Recipe | None, DomainFile]:
    """The recipe, or None for recordings alone; and the table, with derived keys as columns.

    `expert` is given for the learner.
    """
    rest = str(scenario.path.parent), file.success == "any_step"
    recipe = None
    if isinstance(file, LearnerFile) and file.driver:
        recipe = Recipe(DRIVER, _driver_kwargs(file, scenario), *rest)
    elif file.mjcf:
        recipe = _simulated(file, scenario, expert, first_release)
    elif file.scene or (file.hand and not file.model):
        raise InputError("has a `hand` or a `scene`, which are for an arm's `mjcf`; add that")
    elif file.env:
        recipe = Recipe(file.env, file.kwargs, *rest)
    if not (recipe and isinstance(file, LearnerFile)):
        if file.model or isinstance(file.goal, tuple):
            raise InputError("needs to be a learner with an `env`, for a `model` or a fixed `goal`")
        return recipe, file
    recipe = replace(recipe, limits=file.limits.model_dump(mode="json", exclude_none=True))
    if keys := image_keys(file):
        images = {"images": keys} if file.driver else {}
        cameras = {"keys": keys, "objects": len(seen_objects(file))}
        recipe = replace(recipe, kwargs=recipe.kwargs | images, cameras=cameras)
        file = with_object_keys(
            file, [bool(each.rotation) for each in expert.things] if expert else []
        )
    if file.model or isinstance(file.goal, tuple):
        return _with_derived(recipe, file, scenario, expert.hands[0].rotation if expert else None)
    return recipe, file


def with_columns(recipe: Recipe, file: DomainFile) -> Recipe:
    """A learner's `recipe`, told where the table has what its limits bind."""
    hands = file.effectors
    is_named = "effector" in file.model_fields_set and not is_none(file.effector)
    places = [as_point(each).position for each in file.objects]
    places += [file.goal] if places and file.goal else []
    # An offset that turns with the hand may point straight down.
    depth = max(math.hypot(*e.offset) if e.rotation else -sum(e.offset[2:]) for e in hands)
    columns = {
        "joints": file.joints,
        "effector": is_named and ", ".join(each.position for each in hands),
        "arms": len(hands) > 1 and len(hands),
        "places": places,
        "depth": max(depth, 0),
    }
    return replace(recipe, columns={key: each for key, each in columns.items() if each})


def _simulated(
    file: DomainFile, scenario: Scenario, expert: Layout | None, first_release: bool
) -> Recipe:
    if file.env:
        raise InputError("has both env and mjcf; keep one, or call the file its `model`")
    if len(file.effectors) > 1:
        raise InputError("with mjcf, there is one effector; give several in an `env` of your own")
    names = file.effector, *file.objects, file.gripper or ""
    if seen_objects(file):
        raise InputError("has an object with a `camera`; add the `driver` or `env` that has that")
    if file.goal or not all(isinstance(name, str) for name in names):
        raise InputError(
            "with mjcf, effector, objects and gripper are names, and there is no goal key"
        )
    from dail.envs.builtin.mjcf_arm import has_wide_servos  # it imports MuJoCo

    rest = str(scenario.path.parent), file.success == "any_step"
    path = str(scenario.resolve(str(file.mjcf)))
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


def _driver_kwargs(file: LearnerFile, scenario: Scenario) -> dict[str, Any]:
    if "effector" not in file.model_fields_set or not isinstance(file.gripper or "", str):
        raise InputError("with a `driver`, `effector` and `gripper` are names in its `model`")
    if file.scene or file.recordings or file.proxy or file.joints:
        raise InputError("has a `driver`; leave scene, recordings, proxy and joints out")
    if file.reset not in ("ask", "none") and ":" not in file.reset:
        raise InputError(f'reset = "{file.reset}" must be "ask", "none" or "module:function"')
    if (file.seconds or 0) * file.rate > LONGEST_EPISODE:
        raise InputError(f"`seconds` times `rate` may be {LONGEST_EPISODE:,} steps at most")
    kwargs = {
        "driver": file.driver,
        "options": file.kwargs,
        "path": str(scenario.resolve(str(file.model))),
        "hand": file.hand and str(scenario.resolve(file.hand)),
        "effector": file.only_effector.position,
        "gripper": file.gripper,
        "units": file.units,
        "rate": file.rate,
        "between": file.reset,
        "limits": file.limits.model_dump(mode="json", exclude_none=True),
    }
    return kwargs | (
        {"max_episode_steps": max(round(file.seconds * file.rate), 1)} if file.seconds else {}
    )


def _with_derived(
    recipe: Recipe, file: LearnerFile, scenario: Scenario, turns: RotationColumns | None
) -> tuple[Recipe, DomainFile]:
    """If the expert's hand `turns`, so does one whose pose a model gives, and as symmetrically."""
    arguments: dict[str, Any] = {}
    keys: dict[str, Any] = {}
    if isinstance(file.goal, tuple):
        arguments["goal"] = list(file.goal)
        keys["goal"] = derived.GOAL
    point = file.only_effector if file.model else file.effectors[0]
    is_name = bool(file.driver)
    if file.driver:
        keys |= {"joints": derived.JOINTS, "gripper": file.gripper and derived.OPENING}
        keys |= {} if file.robot else {"robot": (derived.JOINTS,)}
    elif file.model:
        from dail.envs.builtin.mjcf_model import has_part  # it imports MuJoCo

        paths = {"path": file.model, "hand": file.hand}
        arguments |= {key: str(scenario.resolve(each)) for key, each in paths.items() if each}
        is_name = any(
            has_part(each, point.position) for each in arguments.values() if isinstance(each, str)
        )
        arguments |= {"joints": file.joints, "effector": point.position if is_name else None}
    if is_name:
        pose = {"rotation": derived.ROTATION, "format": "matrix"} if turns or point.offset else {}
        if turns and turns.symmetric and "symmetric" not in point.model_fields_set:
            point = point.model_copy(update={"symmetric": True})
        keys["effector"] = point.model_copy(update={"position": derived.EFFECTOR} | pose)
    return replace(recipe, derived=arguments), file.model_copy(update=keys)
