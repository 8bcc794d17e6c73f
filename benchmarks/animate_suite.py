"""The README's animation: six skills from one alignment, each on its first evaluation scene.

MUJOCO_GL=egl python benchmarks/animate_suite.py SUITE_FOLDER OUT.gif

SUITE_FOLDER is the --out of `dail suite metaworld-panda`.
"""

import sys
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from dail.controllers.behaviours import Acting
from dail.core.seeding import draw_seeds, stream
from dail.runs.playback.subject import Subject
from dail.sampling.rollout import rollout

TASKS = ["pick-place", "door-open", "drawer-open", "hammer", "assembly", "basketball"]
SIZE, EVERY, COLUMNS = 240, 4, 3  # pixels; steps to a frame; clips side by side


def clip(run: Path, task: str) -> list[np.ndarray]:
    """The run's policy, up to its first success."""
    subject = Subject.of(run)
    recipe = replace(subject.recipe, kwargs=subject.recipe.kwargs | {"render_mode": "rgb_array"})
    robot, frames, steps = recipe.robot(1, subject.spec), [], count()

    def capture(*, last: bool = False) -> None:
        if last or next(steps) % EVERY == 0:
            image = Image.fromarray(robot.env.render()).resize((SIZE, SIZE), Image.LANCZOS)
            style = {"font_size": 15, "stroke_width": 2, "stroke_fill": "black"}
            ImageDraw.Draw(image).text((8, 6), task, "white", **style)
            frames.append(np.asarray(image))

    seeds = draw_seeds(stream(0, "evaluation"), 1)
    rollout(robot, Acting(subject.controller), seeds, robot.spec.step_limit, capture, True)
    capture(last=True)
    robot.close()
    return frames


if __name__ == "__main__":
    clips = [clip(Path(sys.argv[1]) / f"metaworld-panda-{task}-seed0", task) for task in TASKS]
    grids = []
    for index in range(max(map(len, clips)) + 10):
        tiles = [each[min(index, len(each) - 1)] for each in clips]
        rows = [np.hstack(tiles[at : at + COLUMNS]) for at in range(0, len(tiles), COLUMNS)]
        grids.append(Image.fromarray(np.vstack(rows)))
    palette = grids[0].quantize(96)  # one for all frames, so that only what moves is stored
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in grids)
    first.save(sys.argv[2], save_all=True, append_images=rest, duration=60, loop=0, optimize=True)
