"""Kill training at random moments; every restart must carry on to an unbroken run's weights."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tyro


def main(kills: int = 20, steps: int = 160_000, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job hands on "ignore"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("DAIL_COMPILE_CACHE", f"{scratch}/compiled")
        whole, broken = Path(scratch) / "whole", Path(scratch) / "broken"
        command = [sys.executable, "-m", "dail", "train", "dail/Reach-v0", "--steps", str(steps)]
        command += ["--checkpoint-seconds", "0", "--episodes", "10", "--out"]
        subprocess.run([*command, whole], check=True, capture_output=True)
        for kill in range(kills):
            launched = time.time()
            process = subprocess.Popen([*command, broken], stderr=subprocess.PIPE, text=True)
            # One kill in five falls in start-up; the others in training or in writing a file.
            while kill % 5 and process.poll() is None and not _written_since(broken, launched):
                time.sleep(0.01)
            time.sleep(rng.uniform(0, 1 if kill % 5 else 6))
            chosen = signal.Signals(
                rng.choice([signal.SIGKILL] * 2 + [signal.SIGTERM, signal.SIGINT])
            )
            if process.poll() is not None:
                sys.exit(
                    f"training ended before kill {kill}: raise --steps\n{process.stderr.read()}"
                )
            process.send_signal(chosen)
            errors = process.communicate()[1]
            print(
                f"kill {kill}: {chosen.name} after {time.time() - launched:.1f} s", file=sys.stderr
            )
            if "Traceback" in errors:
                sys.exit(errors)
        subprocess.run([*command, broken], check=True, capture_output=True)
        files = [(run / "policies" / "expert.safetensors").read_bytes() for run in (whole, broken)]
        if files[0] != files[1]:
            sys.exit("the weights differ from the unbroken run's")
        print(f"after {kills} kills, the weights equal the unbroken run's")


def _written_since(folder: Path, moment: float) -> bool:
    checkpoints = folder / "checkpoints"
    return checkpoints.exists() and checkpoints.stat().st_mtime > moment


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
