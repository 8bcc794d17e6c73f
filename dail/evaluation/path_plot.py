"""The picture of the expert's intended path beside the learner's real one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dail.core.storage import replacing


def draw_paths(intended: Sequence[np.ndarray], scenes: Sequence[np.ndarray], file: Path) -> None:
    """A column for each episode, from above and, in three dimensions, from the side.

    `intended` has [T, position_dim] paths, and `scenes` what `Layout.scenes` gives for each.
    """
    views = {1: [("step", "x")], 2: [("x", "y")]}.get(scenes[0].shape[2], [("x", "y"), ("y", "z")])
    figure = Figure(figsize=(3 * len(scenes), 2.8 * len(views) + 0.4))
    margins = {
        "left": 0.07,
        "right": 0.99,
        "bottom": 0.16 / len(views),
        "top": 1 - 0.12 / len(views),
    }
    spacing = {"wspace": 0.35, "hspace": 0.25}  # a layout engine would take a second to find these
    panels = figure.subplots(len(views), len(scenes), squeeze=False, gridspec_kw=margins | spacing)
    for (row, column), axes in np.ndenumerate(panels):
        scene, view = scenes[column], views[row]
        axes.plot(
            *_seen(intended[column], view), "--", color="tab:gray", label="expert's intention"
        )
        axes.plot(*_seen(scene[:, 0], view), color="tab:blue", label="learner's effector")
        axes.plot(*_seen(scene[:1, 0], view), "o", color="tab:blue")
        near = (
            np.linalg.norm(scene[0] - scene[0, 0], axis=1)
            < 2 * np.ptp(scene[:, 0], axis=0).max() + 1e-9
        )
        for point in np.flatnonzero(near)[1:]:  # the others are padding, or play no part
            axes.plot(
                *_seen(scene[:, point], view),
                "x-",
                markevery=[-1],
                color="tab:orange",
                label="objects and goal",
            )
        axes.set(xlabel=view[0], ylabel=view[1])
        if "step" not in view:
            axes.set_aspect("equal", adjustable="datalim")
    lines = {
        line.get_label(): line
        for axes in panels.flat
        for line in axes.get_legend_handles_labels()[0]
    }
    figure.legend(lines.values(), lines, loc="upper center", ncols=3, frameon=False)
    with replacing(file) as scratch:
        figure.savefig(scratch, dpi=80)


def _seen(points: np.ndarray, view: tuple[str, str]) -> list[np.ndarray]:
    return [
        np.arange(len(points)) if name == "step" else points[:, "xyz".index(name)] for name in view
    ]
