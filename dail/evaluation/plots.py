"""The pictures of a report."""

import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dail.core import runs
from dail.core.storage import load_arrays, replacing


def draw_all(table: pd.DataFrame, summary: pd.DataFrame, out: Path) -> list[Path]:
    """Write a PNG of each plot that has data into `out`, and return their paths."""
    with rc_context({"text.parse_math": False}):  # scenario names are users' text
        figures = {"success": _success(summary), "steps": _steps(summary), "paths": _paths(table)}
        paths = []
        for name, figure in figures.items():
            if figure.axes:
                paths.append(out / f"{name}.png")
                with replacing(paths[-1]) as scratch:
                    figure.savefig(scratch, dpi=100)
        return paths


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = max(1, min(count, 4))
    rows = max(1, -(-count // columns))
    figure = Figure(figsize=(3.6 * columns, 3.2 * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def _caption(parts: tuple) -> str:
    """Short enough to leave the panel room; the table has the whole of it."""
    return textwrap.fill(" ".join(str(part) for part in parts if part), 36, max_lines=3)


def _errors(rows: pd.DataFrame) -> np.ndarray:
    return np.nan_to_num([rows["mean"] - rows["low"], rows["high"] - rows["mean"]]).clip(0)


def _limits(rows: pd.DataFrame) -> tuple[float | None, float | None]:
    return (0, 1.02) if (rows["score"] == "success").all() else (None, None)


def _success(summary: pd.DataFrame) -> Figure:
    groups = summary.groupby(["scenario", "settings", "cap"], sort=False)
    figure, panels = _panels(len(groups))
    for axes, (key, rows) in zip(panels, groups, strict=True):
        axes.barh(rows["method"], rows["mean"], xerr=_errors(rows), color="tab:blue")
        axes.scatter(rows["worst"], rows["method"], color="tab:red", marker="|", zorder=3)
        axes.set(xlim=_limits(rows), xlabel=f"{rows['score'].iloc[-1]} (red: worst seed)")
        axes.set_title(_caption(key), fontsize=10)
        axes.invert_yaxis()
    return figure


def _steps(summary: pd.DataFrame) -> Figure:
    groups = summary.dropna(subset="learner_steps").groupby("scenario", sort=False)
    figure, panels = _panels(len(groups))
    for axes, (scenario, rows) in zip(panels, groups, strict=True):
        for key, line in rows.sort_values("learner_steps").groupby(["method", "settings"]):
            label = _caption(key)
            axes.errorbar(
                line["learner_steps"], line["mean"], _errors(line), marker="o", label=label
            )
        score = rows["score"].iloc[-1]
        axes.set(title=scenario, ylim=_limits(rows), xlabel="learner steps", ylabel=score)
        axes.set_xlim(left=0)
        axes.legend(fontsize=8)
    return figure


def _paths(table: pd.DataFrame) -> Figure:
    """The first evaluation episodes of each scenario's first run, seen from above."""
    chosen = table[table["chosen"]].drop_duplicates("scenario")
    files = [(row, Path(row["folder"]) / runs.PATHS) for _, row in chosen.iterrows()]
    files = [(row, folder) for row, folder in files if folder.is_dir()]
    figure, panels = _panels(len(files))
    for axes, (row, folder) in zip(panels, files, strict=True):
        for name, colour in (("expert", "tab:gray"), (row["method"], "tab:blue")):
            file = folder / f"{name}.safetensors"
            for index, path in enumerate(load_arrays(file)[0].values() if file.exists() else ()):
                points = path[:, :2] if path.shape[1] > 1 else np.c_[np.arange(len(path)), path]
                axes.plot(*points.T, color=colour, label=None if index else name)
                axes.plot(*points[-1], "o", color=colour, markersize=4)
        axes.set(title=f"{row['scenario']}: effector paths", aspect="equal")
        axes.legend(fontsize=8)
    return figure
