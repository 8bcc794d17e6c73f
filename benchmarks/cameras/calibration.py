"""Calibration and the error of an object at rest, in many views."""

import logging
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tyro
from scenes import bench_of, write_scenario

from dail.core.errors import InputError
from dail.envs import simulated
from dail.envs.builtin.mjcf_table import CUBE
from dail.perception.keys import SIGHT
from dail.runs.transfer.cameras import settle_cameras
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario

RIGS = {
    "colour": {},
    "two cameras": {"cameras": ["front", "side"]},
    "depth": {"depth": True},
    "marker": {"marker": 7, "shape": "box"},
    "loose arm": {},
}
LOOSE = {"delay": 0.12, "backlash": 1.0, "calibration": 1.0}
SCENES = 20


def measure(arm: str, rig: str, seed: int, out: Path) -> dict:
    file = out / f"{arm}-{rig.replace(' ', '-')}-{seed}.toml"
    faults = LOOSE if rig == "loose arm" else {}
    write_scenario(file, arm, "script", seed, bench_of("script", seed, **RIGS[rig]), **faults)
    scenario = load_scenario(file)
    row = {"arm": arm, "rig": rig, "seed": seed}
    with open_domains(scenario) as (_, learner):
        robot, env = simulated.ARMS[-1], learner.live.robot.env
        started = time.monotonic()
        try:
            settle_cameras(scenario, learner, seed)
        except InputError as error:
            print(row, error, file=sys.stderr)
            return row
        row |= {"motion s": robot.data.time, "wall s": time.monotonic() - started}
        sight = env.get_wrapper_attr("sight")
        sight.perception.save(file.with_suffix(".safetensors"))
        errors = []
        for _ in range(SCENES):
            robot.new_scene()
            sight.reset()
            for _ in range(3):
                seen = sight(robot.get_observation())
            if not seen[SIGHT]:
                errors.append(
                    np.linalg.norm(sight.tracks[0].pose[:3, 3] - robot.data.body(CUBE).xpos)
                )
    row |= {"said mm": 1000 * sight.perception.mounted[0].error, "found": len(errors) / SCENES}
    return row | dict(
        zip(
            ("median mm", "worst mm"),
            1000 * np.percentile(errors or np.nan, [50, 100]),
            strict=True,
        )
    )


def main(
    out: Path,
    arms: tuple[str, ...] = ("so101", "ur5e"),
    rigs: tuple[str, ...] = tuple(RIGS),
    seeds: tuple[int, ...] = (0, 1, 2),
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    logging.getLogger("dail").setLevel(logging.ERROR)
    rows = [measure(arm, rig, seed, out) for rig in rigs for arm in arms for seed in seeds]
    print(pd.DataFrame(rows).to_markdown(index=False, floatfmt=".2f"))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
