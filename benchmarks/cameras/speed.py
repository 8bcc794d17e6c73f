"""The time of a 640 by 480 frame on one core, and memory, over a camera run's own episodes."""

import resource
import time
from pathlib import Path

import cv2
import numpy as np
import tyro
from run import robot_of

import dail


def main(
    run: tyro.conf.Positional[Path], episodes: int = 3, steps: int = 100, rounds: int = 20
) -> None:
    cv2.setNumThreads(1)
    policy = dail.load_policy(run)
    env = robot_of(run)
    filmed = []
    for _ in range(episodes):
        observation, _ = env.reset()
        policy.reset()
        filmed.append([])
        for _ in range(steps):
            filmed[-1].append({key: np.asarray(each) for key, each in observation.items()})
            observation = env.step(list(policy(observation).values()))[0]
    seconds, peaks = [], []
    for _ in range(rounds):
        for episode in filmed:
            policy.reset()
            for observation in episode:
                started = time.perf_counter()
                policy.sight(observation)
                seconds.append(time.perf_counter() - started)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    median, slow, worst = 1000 * np.percentile(seconds, [50, 99, 100])
    print(f"{len(seconds)} frames: median {median:.1f} ms, 99% {slow:.1f} ms, worst {worst:.1f} ms")
    print(f"peak memory grew by {peaks[-1] - peaks[0]:.1f} MiB after the first round")


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
