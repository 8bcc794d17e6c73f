"""Run dail and its peers in turn on this machine's cores, and print the ratios.

Leave the machine idle meanwhile. Each finished measure is kept in --out, and is not run again.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from math import inf
from pathlib import Path
from statistics import median

import pandas as pd
import tyro

from dail.core.storage import read_json, write_json

HERE = Path(__file__).resolve().parent
DAIL = [sys.executable, "-m", "dail"]
SEEDS = range(3)
PATIENCE = {"SB3": 5, "SBX": 2}  # times what dail took
# No compile cache for anyone; and the peers get dail's environments from the checkout.
ENVIRONMENT = os.environ | {"DAIL_COMPILE_CACHE": "", "PYTHONPATH": str(HERE.parents[1])}


def timed(*command: object, limit: float | None = None) -> tuple[float, str]:
    """Seconds from launch to exit, or infinity if stopped at `limit`; and the last line printed."""
    started = time.perf_counter()
    try:
        words = [str(word) for word in command]
        done = subprocess.run(words, capture_output=True, timeout=limit, env=ENVIRONMENT)
        seconds, output = time.perf_counter() - started, done.stdout
        if done.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{done.stderr.decode()}")
    except subprocess.TimeoutExpired as stopped:
        seconds, output = inf, stopped.stdout or b""
    last = "".join(output.decode().splitlines()[-1:])
    print(f"{seconds:6.1f} s ", *words[1:], last, file=sys.stderr, flush=True)
    return seconds, last


def peer_command(venv: Path) -> list[Path]:
    python, installed = venv / "bin" / "python", venv / ".installed"
    if not installed.exists():
        timed(sys.executable, "-m", "venv", venv)
        timed(python, "-m", "pip", "install", "--requirement", HERE / "peers.txt")
        installed.touch()
    return [python, HERE / "peer.py"]


def rates(measure: str, title: str, peers: list[str], venv: Path) -> list[list[str]]:
    ours, rows = json.loads(timed(sys.executable, HERE / "ours.py", measure)[1]), []
    for peer in peers:
        theirs = max(
            json.loads(timed(*peer_command(venv), measure, peer, "--threads", threads)[1])["rate"]
            for threads in ({1, os.cpu_count()} if peer == "SB3" else {1})  # JAX picks its own
        )
        ratio = f"{ours['rate'] / theirs:.1f}x"
        rows.append([title, f"{ours['rate']:.0f}", f"{peer} {theirs:.0f}", ratio])
    if "gflops" in ours:
        share = f"{ours['gflops'] / ours['peak_gflops']:.0%}"
        peak = f"NumPy on one core {ours['peak_gflops']:.0f}"
        rows.append(["its matrix products, GFLOP/s", f"{ours['gflops']:.0f}", peak, share])
    return rows


def solve(env: str, patience: dict[str, float], venv: Path) -> list[list[str]]:
    """A peer is stopped after `patience` times as long, or once its other settings have won."""
    times, rows = [], []
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as out:
            options = ["--stop-at-success", 0.9, "--episodes", 1, "--seed", seed, "--out", out]
            seconds = timed(*DAIL, "train", env, *options)[0]
            solved = pd.read_csv(f"{out}/curves.csv").success.iloc[-1] >= 0.9
            times.append(seconds if solved else inf)
    ours = median(times)
    for peer, most in patience.items():
        best, limit = (inf, ""), most * ours
        for settings, threads in (("ours", 1), ("published", os.cpu_count())):
            command = [*peer_command(venv), "solve", peer, "--env", env, "--settings", settings]
            theirs: list[float] = []
            for seed in SEEDS:
                options = ["--seed", seed, "--threads", threads]
                decided = theirs.count(inf) > len(SEEDS) / 2
                stop = min(limit, best[0])
                theirs.append(inf if decided else timed(*command, *options, limit=stop)[0])
            best = min(best, (median(theirs), settings))
        shown = [f"{peer} {best[0]:.0f} ({best[1]} settings)", f"{best[0] / ours:.1f}x"]
        if best[0] == inf:
            shown = [f"{peer} stopped at {limit:.0f}", f"over {most}x"]
        ours_shown = f"{ours:.0f} ({', '.join(f'{each:.0f}' for each in times)})"
        rows.append([f"seconds to 0.9 on {env}", ours_shown, *shown])
    return rows


def commands(venv: Path) -> list[list[str]]:
    def transfer(seed: int) -> float:
        with tempfile.TemporaryDirectory() as out:
            options = ["--method", "shadow", "--seed", seed, "--out", out]
            return timed(*DAIL, "transfer", "push-embodiment", *options)[0]

    shadow, usage = median(map(transfer, SEEDS)), median(timed(*DAIL, "--help")[0] for _ in SEEDS)
    return [
        ["seconds for push-embodiment with shadow", f"{shadow:.0f}", "", ""],
        ["seconds for dail --help", f"{usage:.2f}", "", ""],
    ]


def memory(venv: Path, buffer: int = 100_000) -> list[list[str]]:
    """Resident memory, each second, over the million steps after the buffer has filled."""
    with tempfile.TemporaryDirectory() as out:
        options = ["--steps", str(buffer + 10**6), "--ddpg.buffer-size", str(buffer), "--out", out]
        command = [*DAIL, "train", "dail/Push-v0", *options]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=ENVIRONMENT)
        curves, sizes = Path(out) / "curves.csv", []
        while process.poll() is None:
            size = int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)]))
            if curves.exists() and buffer <= pd.read_csv(curves).steps.max() < buffer + 10**6:
                sizes.append(size * 1024 / 1e9)
            time.sleep(1)
    if process.returncode:
        sys.exit(process.returncode)
    tenth = len(sizes) // 10
    shown = f"{median(sizes[:tenth]):.2f}, {median(sizes[-tenth:]):.2f}, {max(sizes):.2f}"
    return [["GB over a million steps: first, last, peak", shown, "", ""]]


MEASURES = {
    "updates": partial(rates, "updates", "DDPG updates a second", ["SB3", "SBX"]),
    "ppo": partial(rates, "ppo", "PPO steps a second", ["SB3"]),
    "reach": partial(solve, "FetchReach-v4", PATIENCE),
    "push": partial(solve, "dail/Push-v0", PATIENCE),
    "hand": partial(solve, "HandReach-v3", {"SB3": 1.5}),
    "commands": commands,
    "memory": memory,
}
Measure = tyro.extras.literal_type_from_choices(MEASURES)


def main(
    only: tuple[Measure, ...] = tuple(MEASURES),
    out: Path = Path("runs/speed"),
    peers: Path = Path(".venv-peers"),
) -> None:
    rows = []
    for name in only:
        if not (out / f"{name}.json").exists():
            write_json(out / f"{name}.json", {"rows": MEASURES[name](peers)})
        rows += read_json(out / f"{name}.json")["rows"]
    table = pd.DataFrame(rows, columns=["measure", "dail", "peer", "ratio"])
    print(table.to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
