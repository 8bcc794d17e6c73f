"""The peak memory of `dail collect --video`, for few episodes and for many."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import tyro

ROOT = Path(__file__).parents[1]


def main(counts: tuple[int, ...] = (100, 1000), format: str = "lerobot") -> None:
    """It is the largest of any process, and of the runs so far. The point of tests/ draws fast."""
    for count in counts:
        with tempfile.TemporaryDirectory() as folder:
            command = [sys.executable, "-m", "dail", "collect", "robots:reach", "--video"]
            command += [
                "--env",
                "robots:FilmedPoint-v0",
                "--video-height",
                "256",
                "--format",
                format,
            ]
            command += ["--episodes", str(count), "--out", f"{folder}/set.hdf5"]
            subprocess.run(command, check=True, cwd=ROOT / "tests", stdout=subprocess.DEVNULL)
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
        print(f"{count} episodes: {peak:.0f} MB")


if __name__ == "__main__":
    tyro.cli(main)
