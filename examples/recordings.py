"""I have recordings: replay ten of them on another arm, in new scenes, and record that arm.

Ten episodes of a trained Fetch stand in for your own file; `dail describe FILE` drafts its table.
"""

import subprocess
import sys
from pathlib import Path

import dail

EXPERT = Path(__file__).resolve().parents[1] / "data" / "experts" / "fetch-pick"
SCENARIO = """
[expert]
recordings = ["fetch-v0"]
effector = "observation[0:3]"
objects = ["observation[3:6]"]
gripper = "observation[9:11]"

[learner]
env = "dail/PandaPickAndPlace-v0"
effector = "observation[21:24]"
objects = ["observation[24:27]"]
gripper = "observation[7:9]"
robot = ["observation[0:24]"]
"""


def record(run: Path, dataset: Path) -> None:
    if not dataset.exists():
        options = ["--episodes", "10", "--successes", "--out", dataset]
        subprocess.run([sys.executable, "-m", "dail", "collect", run, *options], check=True)


if __name__ == "__main__":
    out = Path("runs/example-recordings")
    out.mkdir(parents=True, exist_ok=True)
    record(EXPERT, out / "fetch-v0")
    (out / "pick.toml").write_text(SCENARIO)
    results = dail.transfer(out / "pick.toml", out / "run", episodes=16, baselines=False)
    record(out / "run", out / "panda-v0")
    print("success:", results["success"]["replay"]["rate"])
