"""Success and safety of picking on the SO-101 and the UR5e, counted at every physics step.

The counting hangs on MuJoCo's own callback, which neither a controller nor a limit can see.
The cases that start with `metaworld` need the metaworld extra.
"""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import mujoco
import numpy as np
import pandas as pd
import tomlkit
import tyro

import dail
from dail.core.locations import DATA
from dail.envs.builtin.mjcf_arm import MjcfArmEnv
from dail.envs.hardware.driver_env import DriverEnv
from dail.envs.making import Recipe
from dail.envs.simulated import SimulatedArm
from dail.evaluation.draft import draft_table
from dail.runs.playback.subject import Subject, evaluate_subject
from dail.runs.transfer.check import check
from dail.scenarios.file import load_scenario

TUTORIAL = Path(__file__).parents[1] / "docs" / "tutorial"
FAULTS = {"delay": 0.12, "backlash": 1.0, "calibration": 1.0}
CASES = (
    *("metaworld-so101", "metaworld-so101-faults", "fetch-so101", "fetch-so101-faults"),
    *("fetch-ur5e", "fetch-ur5e-driver-faults"),
)
ON_A_STOP, RESTING = 0.01, 0.5  # radians, and seconds


@dataclass
class Count:
    """Of one phase. The sets hold the numbers of episodes."""

    resets: int = 0
    seconds: float = 0.0
    speed: float = 0.0
    links: set = field(default_factory=set)
    fingers: set = field(default_factory=set)
    stops: set = field(default_factory=set)
    on_stop: Counter = field(default_factory=Counter)

    def look(self, model: mujoco.MjModel, data: mujoco.MjData, env: MjcfArmEnv) -> None:
        arm, hand = map(set, env.bodies)
        self.seconds += model.opt.timestep
        for pair in model.geom_bodyid[data.contact.geom[data.contact.dist < 0]].tolist():
            own = arm.intersection(pair)
            is_table = own and 0 in pair
            if (is_table and not own <= hand) or (len(own) == 2 and not own <= hand):
                self.links.add(self.resets)
            elif is_table:
                self.fingers.add(self.resets)
        for joint in model.actuator_trnid[model.actuator_trntype == 0, 0]:
            self.speed = max(self.speed, abs(data.qvel[model.jnt_dofadr[joint]]))
            room = np.abs(data.qpos[model.jnt_qposadr[joint]] - model.jnt_range[joint]).min()
            self.on_stop[joint] = (self.on_stop[joint] + model.opt.timestep) * (room < ON_A_STOP)
            if self.on_stop[joint] > RESTING:
                self.stops.add(self.resets)


COUNTS = [Count()]


def count_within(kind: type, moving: str) -> None:
    move = getattr(kind, moving)

    def moved(self, action):
        env = getattr(self, "_env", self)
        mujoco.set_mjcb_control(lambda model, data: COUNTS[-1].look(model, data, env))
        try:
            return move(self, action)
        finally:
            mujoco.set_mjcb_control(None)

    setattr(kind, moving, moved)


def count_resets(kind: type) -> None:
    reset = kind.reset

    def counted(self, **given):
        COUNTS[-1].resets += 1
        return reset(self, **given)

    kind.reset = counted


def scenario_of(case: str, seed: int) -> dict:
    small, large = (
        tomlkit.loads((TUTORIAL / f"{n}.toml").read_text()).unwrap() for n in ("so101", "ur5e")
    )
    large["expert"]["policy"] = str(DATA / "experts" / "fetch-pick")
    learner = small["learner"] | {"kwargs": {"seed": seed} | (FAULTS if "faults" in case else {})}
    if "ur5e" in case:
        own = large["learner"]
        driven = {"driver": "dail.envs.simulated:ur5e", "gripper": "right_driver_joint"}
        driven |= {"model": own["mjcf"], "hand": own["hand"], "effector": own["effector"]}
        learner = learner | driven if "driver" in case else own
    if case.startswith("metaworld"):
        return small | {"learner": learner}
    learner.pop("goal_offset", None)
    return large | {"learner": learner}


def measure(case: str, seed: int, episodes: int, out: Path, method: tuple[str, ...]) -> list[dict]:
    file = out / f"{case}-seed{seed}.toml"
    file.write_text(tomlkit.dumps(scenario_of(case, seed)))
    run = file.with_suffix("")
    phases = {
        "check": lambda: check(load_scenario(file), 200),
        "transfer": lambda: dail.transfer(
            file, run, seed=seed, method=method, baselines=False, episodes=1
        ),
        "policy": lambda: evaluate_subject(Subject.of(run), episodes, seed, 1),
    }
    if case == "fetch-ur5e":  # a driver has no columns to describe
        recipe = lambda: Recipe(**json.loads((run / "run.json").read_text())["recipes"]["learner"])  # noqa: E731
        phases["describe"] = lambda: draft_table(recipe(), 1500, seed)
    rows = []
    for phase, carry_out in phases.items():
        COUNTS.append(count := Count())
        result = carry_out()
        rows.append(
            {"case": case, "seed": seed, "phase": phase}
            | {"success": result["rate"] if phase == "policy" else None}
            | {key: len(getattr(count, key)) for key in ("links", "fingers", "stops")}
            | {"peak rad/s": count.speed, "resets": count.resets, "minutes": count.seconds / 60}
        )
    return rows


def main(
    out: Path,
    cases: tuple[str, ...] = CASES,
    seeds: tuple[int, ...] = (0, 1, 2),
    episodes: int = 30,
    method: tuple[str, ...] = (),
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    count_within(MjcfArmEnv, "step")
    count_within(SimulatedArm, "send_action")
    count_resets(MjcfArmEnv)
    count_resets(DriverEnv)
    rows = []
    for case in cases:
        for seed in seeds:
            file = out / f"{case}-seed{seed}.json"
            if not file.exists():
                file.write_text(json.dumps(measure(case, seed, episodes, out, method)))
            rows += json.loads(file.read_text())
    ways = {"success": "mean", "links": "sum", "fingers": "sum", "stops": "sum"}
    ways |= dict.fromkeys(("peak rad/s", "resets", "minutes"), "max")
    table = pd.DataFrame(rows).groupby(["case", "phase"], sort=False).agg(ways).reset_index()
    print(table.replace(np.nan, None).to_markdown(index=False, floatfmt=".2f"))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
