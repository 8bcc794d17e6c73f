"""Do LeRobot's and robomimic's own loaders open what `dail collect` writes, with the same numbers?

python benchmarks/loaders/run.py RUN --python .venv-loaders/bin/python --out runs/loaders

`make loaders` makes that environment and runs this. The same episodes are written in all three
formats, with video, and Minari's are the reference.
"""

import subprocess
import sys
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import tyro

from dail.datasets import read_recording
from dail.datasets.takes import table

NAMES = {"minari": "set-v0", "lerobot": "lerobot", "robomimic": "set.hdf5"}


def main(run: tyro.conf.Positional[Path], python: Path, out: Path, episodes: int = 3) -> None:
    for format, name in NAMES.items():
        if not (out / name).exists():
            command = ["collect", run, "--format", format, "--episodes", episodes, "--video"]
            subprocess.run(
                [sys.executable, "-m", "dail", *map(str, command), "--out", out / name], check=True
            )
    takes = list(read_recording(out / NAMES["minari"]).takes())
    videos = [out / NAMES["minari"] / "videos" / f"episode_{n}.mp4" for n in range(episodes)]
    goals = [[each for each in (t.achieved, t.desired) if each is not None] for t in takes]
    np.savez(
        out / "expected.npz",
        observations=np.vstack(
            [np.hstack([t.observations, *g])[:-1] for t, g in zip(takes, goals, strict=True)]
        ),
        actions=np.vstack([table(take.actions) for take in takes]),
        rewards=np.vstack([take.rewards for take in takes])[:, 0],
        pictures=np.vstack([iio.imread(each, plugin="FFMPEG")[:-1] for each in videos]),
    )
    subprocess.run([python, Path(__file__).with_name("load.py"), out], check=True)


if __name__ == "__main__":
    tyro.cli(main)
