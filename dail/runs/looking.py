"""`dail look`: what each camera sees, with what was found drawn over it."""

import itertools
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from dail.core import runs
from dail.core.errors import InputError
from dail.core.storage import replacing
from dail.datasets import read_recording
from dail.datasets.takes import Selection
from dail.envs.making import Recipe
from dail.perception.drawing import outlines_of, with_models, with_outlines
from dail.perception.keys import Fault
from dail.perception.landmarks import is_blank
from dail.perception.learning import Sought, depth_keys
from dail.perception.perception import Sight, colour_image
from dail.robots.guard import guarded
from dail.scenarios.domains import blaming
from dail.scenarios.file import Scenario, load_scenario
from dail.scenarios.recipes import recipe_of, with_one_model
from dail.scenarios.seen_objects import image_keys, seen_objects, sought


def look(source: str, out: Path) -> list[str]:
    """Save pictures into the folder `out`, and return lines about what is in them.

    `source` is a scenario; or a run, whose calibration shows where things are.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; give --out a folder")
    if Path(source).is_dir():
        stored = runs.read_run(Path(source))["recipes"].get("learner") or {}
        if not stored.get("cameras"):
            raise InputError(f"{source} has no camera; give a run whose learner has one")
        return list(_calibrated(*_glance(Recipe(**stored).as_seen_from(Path(source))), out))
    scenario = load_scenario(source)
    if not (seen_objects(scenario.learner) or seen_objects(scenario.expert)):
        raise InputError(
            f'{scenario.path.name} names no camera; write objects = [{{ camera = "front", '
            'picture = "cube.png" }], and crop that picture from the image that this then saves'
        )
    lines: list[str] = []
    if seen_objects(scenario.learner):
        with blaming(scenario, "learner"):
            recipe = recipe_of(with_one_model(scenario.learner), scenario, None, False)[0]
            assert recipe
            images = _glance(recipe)[1]
            lines += _uncalibrated(sought(scenario.learner, scenario), images, out)
    if seen_objects(scenario.expert):
        with blaming(scenario, "expert"):
            lines += _uncalibrated(sought(scenario.expert, scenario), _first_frame(scenario), out)
    return lines


def _first_frame(scenario: Scenario) -> dict[str, np.ndarray]:
    """Of each camera of the expert's recordings."""
    file = scenario.expert
    selection = Selection(file.columns.keys, file.columns.split, (), image_keys(file))
    paths = (scenario.resolve(each.path) for each in file.recording_tables)
    take = next((each for path in paths for each in read_recording(path, selection).takes()), None)
    if not (take and take.videos):
        raise InputError("has a `camera`, which needs LeRobot sets with videos as `recordings`")
    return {key: next(each.frames()) for key, each in take.videos.items()}


def _glance(recipe: Recipe) -> tuple[Sight, Mapping[str, Any]]:
    """After a reset, which takes an arm home."""
    with closing(recipe.make()) as env, guarded(recipe.name):
        env.reset(seed=0)
        return env.get_wrapper_attr("sight"), env.get_wrapper_attr("last")


def _uncalibrated(wanted: list[Sought], images: Mapping[str, Any], out: Path) -> Iterator[str]:
    for key in depth_keys(wanted):
        image = colour_image(images[key], key)
        yield f"camera {key}: {_save(image, out, key)}"
        if is_blank(image):
            yield f"warning: {Fault.COVERED.text(f'camera {key}')}"
            continue
        outlines: list[list[np.ndarray]] = [[] for _ in wanted]
        for index, each in enumerate(wanted):
            if each.picture and not each.picture.exists():
                yield f"  crop the object loosely from that image, and save it as {each.picture}"
            elif key in each.cameras:
                outlines[index] = outlines_of(each, image)
                fault = {0: Fault.MISSING, 1: Fault.NONE}.get(len(outlines[index]), Fault.ALIKE)
                yield f"  {fault.text(f'camera {key}', each.name) or f'{each.name} is found'}"
        if any(outlines):
            yield f"  drawn in {_save(with_outlines(image, outlines), out, f'{key}-found')}"


def _calibrated(sight: Sight, observation: Mapping[str, Any], out: Path) -> Iterator[str]:
    own = sight.perception
    for key, view in own.views(observation, own.arm.at(own.read(observation))).items():
        yield f"camera {key}: {_save(view.image, out, key)}"
        yield f"  drawn in {_save(with_models(view, sight.tracks), out, f'{key}-found')}"
    for thing, track in zip(own.things, sight.tracks, strict=True):
        if track.pose is not None:
            yield f"{thing.name} is at {track.pose[:3, 3].round(3).tolist()}"
    if sight.problem:
        yield f"warning: {sight.problem}"


def _save(image: np.ndarray, folder: Path, name: str) -> Path:
    """Under the first such name that is free."""
    name = "".join(each if each.isalnum() or each in "-_." else "_" for each in name)
    paths = (folder / f"{name}{f'-{n}' if n > 1 else ''}.png" for n in itertools.count(1))
    path = next(each for each in paths if not each.exists())
    with replacing(path) as partial:
        Image.fromarray(image).save(partial, "PNG")
    return path
