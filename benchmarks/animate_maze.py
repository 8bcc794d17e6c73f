"""The README's animation of the Ant beside its point, on the same start and goal, from above.

MUJOCO_GL=egl python benchmarks/animate_maze.py RUN OUT.gif

RUN is the --out of `dail transfer ant-medium`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from dail.policies.policy import Policy
from dail.runs.playback.subject import Subject

SIZE, FRAMES = 300, 70  # pixels; each clip is fitted into these frames
CELLS = {"reset_cell": np.array([1, 1]), "goal_cell": np.array([6, 5])}


def clip(subject: Subject) -> list[np.ndarray]:
    """Up to its first success, and a moment more."""
    kwargs = subject.recipe.kwargs | {"render_mode": "rgb_array", "width": 600, "height": 600}
    env, policy = (
        replace(subject.recipe, kwargs=kwargs).make(),
        Policy(subject.spec, subject.controller),
    )
    observation, actions, over = env.reset(seed=0, options=CELLS)[0], [], False
    while not over:
        actions.append(policy(observation))
        observation, _, _, cut, info = env.step(actions[-1])
        over = cut or info["success"]
    env.reset(seed=0, options=CELLS)
    env.render()
    maze = env.unwrapped
    robot = getattr(maze, "ant_env", None) or maze.point_env
    floor, camera = robot.model.geom(0), robot.mujoco_renderer.viewer.cam
    floor.matid, floor.rgba = -1, [0.08, 0.13, 0.2, 1]  # the Ant is lost on its chequered one
    camera.elevation, camera.lookat = -90, np.zeros(3)
    camera.distance = 1.15 * maze.maze.map_width * maze.maze.maze_size_scaling
    frames = []
    for piece in np.array_split(np.array(actions), FRAMES):
        for action in piece:
            env.step(action)
        frames.append(np.asarray(Image.fromarray(env.render()).resize((SIZE, SIZE), Image.LANCZOS)))
    env.close()
    return frames + frames[-1:] * 8


if __name__ == "__main__":
    clips = [clip(Subject.of(Path(sys.argv[1]), method)) for method in ("expert", None)]
    frames = [Image.fromarray(np.hstack(pair)) for pair in zip(*clips, strict=True)]
    palette = frames[FRAMES // 2].quantize(128, Image.Quantize.MAXCOVERAGE)  # one, to keep it small
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    first.save(sys.argv[2], save_all=True, append_images=rest, duration=90, loop=0)
