"""`dail inspect --plot`: how `replay` would cut the recordings of a scenario, or a bare one."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from dail.core.errors import InputError
from dail.core.settings import validate
from dail.evaluation.recorded_draft import draft_of_recording
from dail.references.replay.analysis import analyse
from dail.references.replay.plot import draw_cuts
from dail.scenarios.domains import open_recordings
from dail.scenarios.file import Scenario, load_scenario
from dail.scenarios.posing import STARTS, posed_pair

_PICTURES = (".png", ".svg", ".pdf")


def inspect_cuts(path: Path, plot: Path | None) -> dict[str, Any]:
    """What was found. `path` is a scenario file, or a recording whose table is then drafted."""
    if plot and plot.suffix.lower() not in _PICTURES:
        raise InputError(f"--plot {plot} must end in one of {', '.join(_PICTURES)}")
    if plot and plot.exists():
        raise InputError(f"{plot} exists already; delete it, or give another --plot")
    scenario = load_scenario(path) if path.suffix.lower() == ".toml" else _drafted(path)
    expert = open_recordings(scenario)
    if expert.layout.position_dim not in (2, 3):
        raise InputError("[expert] needs an `effector` that is a position in a plane or in space")
    if len(expert.layout.hands) > 1:
        raise InputError(
            "[expert] has several effectors, and cuts are drawn for one; name only that"
        )
    starts = [episode.states[0] for episode in expert.recordings[:STARTS]]
    expert = posed_pair(expert, expert, lambda _: np.stack(starts))[0]
    found = analyse(expert.layout, expert.recordings, expert.labels)
    if plot:
        draw_cuts(found, plot)
    figures = {"demonstrations": len(found.shown), "anchors": found.usual_anchors}
    return figures | {"left_out": found.left_out}


def _drafted(path: Path) -> Scenario:
    table = tomllib.loads(draft_of_recording(path))
    if "effector" not in table:
        raise InputError(
            f"no hand was found in {path}; write a scenario file that names it, and inspect that"
        )
    tables = {"expert": table, "learner": {}, "path": Path.cwd() / path.name}
    return validate(Scenario, tables, "key")
