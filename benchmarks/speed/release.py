"""Time this checkout beside a release, in one run, and print the ratios.

python benchmarks/speed/release.py

Both run with their own defaults, and with a warm compile cache. They take turns, `--repeats` times,
and the medians are compared, since a shared machine's speed drifts. Leave it idle meanwhile.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil
import tyro

ROOT, VENV = Path(__file__).resolve().parents[2], Path(sys.prefix)
TRANSFER = "{python} -m dail transfer --out {out}"
COMMANDS = {
    "panda-pick": f"{TRANSFER} panda-pick --method shadow",
    "metaworld": f"{TRANSFER} metaworld-panda --method direct --no-baselines",
    "demo": "make demo VENV={venv} DEMO={out} --old-file {venv}/.installed",
    "updates": "{python} benchmarks/speed/ours.py updates",
    "ppo": "{python} benchmarks/speed/ours.py ppo",
}
NAMES_POLICY = "chosen.json", "results.json"  # `load_policy` works once either is there
Name = tyro.extras.literal_type_from_choices(COMMANDS)


def resident_bytes(process: psutil.Process) -> int:
    """With its children's; 0 if one of them has just ended."""
    try:
        return sum(each.memory_info().rss for each in (process, *process.children(recursive=True)))
    except psutil.NoSuchProcess:
        return 0


def measure(command: str, tree: Path, cache: Path) -> dict[str, float]:
    """One run of the checkout in `tree`. `cache` stands for the user's cache folder."""
    environment = os.environ | {"PYTHONPATH": str(tree), "XDG_CACHE_HOME": str(cache)}
    environment.pop("DAIL_COMPILE_CACHE", None)
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w+") as log:
        out = Path(scratch, "run")
        words = [each.format(python=sys.executable, venv=VENV, out=out) for each in command.split()]
        started, peak, stored = time.perf_counter(), 0, None
        process = psutil.Popen(words, cwd=tree, env=environment, stdout=log, stderr=log)
        while process.poll() is None:
            peak = max(peak, resident_bytes(process))
            if not stored and any((out / each).exists() for each in NAMES_POLICY):
                stored = time.perf_counter() - started
            time.sleep(0.2)
        seconds = time.perf_counter() - started
        log.seek(0)
        printed = log.read()
        if process.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{printed}")
        if not out.exists():
            return {"a second": json.loads(printed.splitlines()[-1])["rate"]}
        results = json.loads((out / "results.json").read_text())
    return {
        "seconds to a policy that loads": stored or seconds,
        "seconds to the end": seconds,
        "peak GB": peak / 1e9,
        "success": results["success"][results["chosen"]]["rate"],
    }


def main(
    release: str = "c13ac20",
    only: tuple[Name, ...] = ("panda-pick", "demo", "updates", "ppo"),
    repeats: int = 3,
) -> None:
    """`metaworld` needs that extra."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        trees = {release: Path(scratch, "release"), "now": ROOT}
        trees[release].mkdir()
        archive = subprocess.check_output(["git", "archive", release], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=trees[release], check=True)
        for tree in trees.values():
            subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "dail"], check=True)
        for name in only:
            command, cache = COMMANDS[name], Path(scratch, name)
            for tree in trees.values() if name in ("panda-pick", "demo") else ():
                measure(command + " --episodes 1" * (name != "demo"), tree, cache)  # compiles
            for _ in range(repeats):
                for side, tree in trees.items():
                    found = measure(command, tree, cache)
                    print(name, side, found, file=sys.stderr, flush=True)
                    rows += [(f"{name}: {key}", side, value) for key, value in found.items()]
    table = pd.DataFrame(rows, columns=["measure", "side", "value"])
    table = table.pivot_table("value", "measure", "side", "median", sort=False)
    print(table.assign(ratio=table["now"] / table[release]).to_markdown(floatfmt=",.2f"))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
