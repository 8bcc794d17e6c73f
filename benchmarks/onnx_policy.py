"""ONNX Runtime against the NumPy policy, over whole episodes: the largest gap, and the time."""

import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime
import tyro

import dail
from dail.policies.export import export
from dail.runs.playback.subject import Subject


def main(run: tyro.conf.Positional[Path], episodes: int = 20) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    with tempfile.TemporaryDirectory() as scratch:
        export(run, Path(scratch) / "policy.onnx")
        session = onnxruntime.InferenceSession(Path(scratch) / "policy.onnx", options)
    policy, env = dail.load_policy(run), Subject.of(run).recipe.make()
    outputs = [each.name for each in session.get_outputs()]
    gaps, seconds = [], []
    for seed in range(episodes):
        policy.reset()
        memory = {
            each.name: np.zeros((1, each.shape[1]), "f")
            for each in session.get_inputs()
            if each.name.startswith("memory_")
        }
        observation, over = env.reset(seed=seed)[0], False
        while not over:
            inputs = {key: value[None].astype("f") for key, value in observation.items()}
            started = time.perf_counter()
            results = dict(zip(outputs, session.run(None, inputs | memory), strict=True))
            seconds.append(time.perf_counter() - started)
            memory = {name: results[f"next_{name}"] for name in memory}
            action = policy(observation)
            gaps.append(np.abs(results["action"][0] - action).max())
            observation, _, *ends, _ = env.step(action)
            over = any(ends)
    print(f"largest gap {max(gaps):.1e}; median {1000 * np.median(seconds):.2f} ms a step")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
