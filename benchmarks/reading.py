"""Time and peak memory of reading 1 and 10 million recorded steps, each in a fresh process."""

import json
import resource
import tempfile
import time
from functools import partial
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import tyro

from dail.core.processes import ProcessPool
from dail.datasets import read_recording

OBSERVATIONS, ACTIONS, LENGTH = 10, 2, 500


def write(kind: str, folder: Path, steps: int) -> Path:
    rng, episodes = np.random.default_rng(0), np.arange(steps) // LENGTH
    rows = steps + (kind == "imitation") * (steps // LENGTH)
    seen, done = rng.random((rows, OBSERVATIONS), "f"), rng.random((steps, ACTIONS), "f")
    if kind == "d4rl":
        with h5py.File(folder / "data.hdf5", "w") as file:
            file.update(observations=seen, actions=done, timeouts=np.diff(episodes, append=-1) != 0)
        return folder / "data.hdf5"
    if kind == "imitation":
        np.savez(folder / "data.npz", obs=seen, acts=done, indices=np.arange(LENGTH, steps, LENGTH))
        return folder / "data.npz"
    if kind == "csv":
        columns = {f"observation_{i}": column for i, column in enumerate(seen.T)}
        columns |= {f"action_{i}": column for i, column in enumerate(done.T)}
        pyarrow.csv.write_csv(pa.table({"episode": episodes} | columns), folder / "data.csv")
        return folder / "data.csv"
    lists = (pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1]) for x in (seen, done))
    table = pa.table([episodes, *lists], ["episode_index", "observation.state", "action"])
    for name in ("meta", "data"):
        (folder / name).mkdir()
    (folder / "meta" / "info.json").write_text(json.dumps({"total_episodes": steps // LENGTH}))
    pyarrow.parquet.write_table(table, folder / "data" / "file-000.parquet")
    return folder


def measure(path: Path) -> tuple[float, float]:
    import pandas  # noqa: F401  (imports are not part of reading)

    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    read_recording(path).summary()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - started, 1024 * (peak - before)


def measure_pandas(path: Path) -> float:
    import pandas

    started = time.process_time()
    pandas.read_csv(path)
    return time.process_time() - started


def main(formats: tuple[str, ...] = ("d4rl", "imitation", "lerobot", "csv")) -> None:
    print("| format | 1M steps, s | 10M steps, s | ratio | peak memory over the data's size |")
    print("|---|---|---|---|---|")
    for kind in formats:
        results = []
        for steps in (10**6, 10**7):
            with tempfile.TemporaryDirectory() as scratch:
                with ProcessPool(1) as pool:
                    path = pool.submit(partial(write, kind, Path(scratch), steps)).result()
                with ProcessPool(1) as pool:
                    results.append(pool.submit(partial(measure, path)).result())
                if kind == "csv":
                    with ProcessPool(1) as pool:
                        plain = pool.submit(partial(measure_pandas, path)).result()
        (small, _), (large, memory) = results
        share = memory / (4 * steps * (OBSERVATIONS + ACTIONS))
        print(f"| {kind} | {small:.2f} | {large:.2f} | {large / small:.1f} | {share:.2f} |")
        if kind == "csv":
            print(f"| csv, by `pandas.read_csv` alone | | {plain:.2f} | | |")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
