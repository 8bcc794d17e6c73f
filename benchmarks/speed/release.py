"""Time this checkout beside a release, in one run, and print the ratios.

python benchmarks/speed/release.py

Both run in this Python environment, with their own defaults. "Cold" is a first run, with an empty
compile cache; "warm" is any later one. The two take turns, `--repeats` times, and the medians are
compared, since a shared machine's speed drifts. Leave the machine idle meanwhile.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import tyro

ROOT, VENV = Path(__file__).resolve().parents[2], Path(sys.prefix)
COMMANDS = {
    "panda-pick": "{python} -m dail transfer panda-pick --method shadow --out {out}",
    "demo": "make demo VENV={venv} DEMO={out} --old-file {venv}/.installed",
}
RATES = {"updates": "DDPG updates a second", "ppo": "PPO steps a second"}
Name = tyro.extras.literal_type_from_choices([*COMMANDS, *RATES])


def run(command: str, tree: Path, cache: Path) -> tuple[float, str]:
    """Seconds from launch to exit, and the output. `cache` stands for the user's cache folder."""
    environment = os.environ | {"PYTHONPATH": str(tree), "XDG_CACHE_HOME": str(cache)}
    environment.pop("DAIL_COMPILE_CACHE", None)
    with tempfile.TemporaryDirectory() as scratch:
        places = {"python": sys.executable, "venv": VENV, "out": Path(scratch, "run")}
        words, started = [each.format(**places) for each in command.split()], time.perf_counter()
        done = subprocess.run(words, cwd=tree, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    print(f"{seconds:.0f} s in {tree}:\n{done.stdout}", file=sys.stderr, flush=True)
    return seconds, done.stdout


def measure(name: str, tree: Path, cache: Path) -> float:
    if name in COMMANDS:
        return run(COMMANDS[name], tree, cache)[0]
    return json.loads(run(f"{{python}} benchmarks/speed/ours.py {name}", tree, cache)[1])["rate"]


def main(
    release: str = "958b76a", only: tuple[Name, ...] = (*COMMANDS, *RATES), repeats: int = 3
) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        (old := Path(scratch, "release")).mkdir()
        archive = subprocess.check_output(["git", "archive", release], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=old, check=True)
        for tree in (old, ROOT):
            subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "dail"], check=True)
        for name in only:
            cache = Path(scratch, name)
            cold = measure(name, ROOT, cache) if name in COMMANDS else None
            turns = [[measure(name, tree, cache) for tree in (old, ROOT)] for _ in range(repeats)]
            print(name, *turns, file=sys.stderr)
            then, now = np.median(turns, axis=0)
            rows.append((RATES.get(name, f"{name}, warm: seconds"), then, now))
            rows += [(f"{name}, cold: seconds", then, cold)] if cold else []
    table = pd.DataFrame(rows, columns=["measure", release, "now"])
    table["ratio"] = table["now"] / table[release]
    print(table.to_markdown(index=False, floatfmt=("", ",.0f", ",.0f", ".2f")))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
