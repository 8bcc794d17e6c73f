"""Ten episodes of the SO-101's joint angles and video, moved to a UR5e that has its own camera.

A script drives the recorded arm, through its camera policy from `run.py`.
"""

import json
import logging
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pandas as pd
import tomlkit
import tyro
from run import play, robot_of, transferred
from scenes import ARMS, bench_of, write_scenario

import dail

_VIDEO = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
_CAMERA = "observation.images.front"
_AT_THE_GOAL = 15  # steps, after which a recording ends


def record(run: Path, folder: Path, episodes: int) -> None:
    """As LeRobot 2.1 has it, with the joints in degrees. Failed episodes are kept."""
    policy = dail.load_policy(run)
    env = robot_of(run)
    for number in range(episodes):
        observation, _ = env.reset()
        policy.reset()
        video = folder / _VIDEO.format(episode_chunk=0, video_key=_CAMERA, episode_index=number)
        video.parent.mkdir(parents=True, exist_ok=True)
        writer = imageio_ffmpeg.write_frames(str(video), (640, 480), fps=25, quality=6)
        writer.send(None)
        rows, done, is_over = [], 0, False
        while not is_over and done < _AT_THE_GOAL:
            action = policy(observation)
            writer.send(np.asarray(observation["front"]))
            state = [float(observation[key]) for key in action]
            rows.append((state, observation["goal"], list(action.values()), number, len(rows)))
            observation, _, _, is_over, info = env.step(list(action.values()))
            done += info["is_success"]
        writer.close()
        names = ["observation.state", "observation.goal", "action", "episode_index", "frame_index"]
        (folder / "data").mkdir(exist_ok=True)
        pd.DataFrame(rows, columns=names).to_parquet(folder / "data" / f"{number:06d}.parquet")
    info = {"fps": 25, "video_path": _VIDEO, "features": {_CAMERA: {"dtype": "video"}}}
    (folder / "meta").mkdir(exist_ok=True)
    (folder / "meta" / "info.json").write_text(json.dumps(info))
    env.close()


def measure(seed: int, episodes: int, out: Path) -> dict:
    source = transferred("so101-script", "camera", seed, out)
    recording = out / f"recording-{seed}"
    if not (recording / "meta").exists():
        record(source, recording, 10)
    run = out / f"video-{seed}"
    bench = bench_of("script", seed, view=seed + 50)
    file = write_scenario(run.with_suffix(".toml"), "ur5e", "script", seed, bench)
    expert = ARMS["so101"] | {
        "recordings": [recording.name],
        "objects": [{"camera": "front", "picture": f"{source.name}.cube.png"}],
        "goal": "observation.goal",
        "columns": {
            "keys": ["observation.state", "observation.goal"],
            "joints": "observation[0:5]",
            "degrees": True,
        },
    }
    file.write_text(tomlkit.dumps(tomlkit.loads(file.read_text()).unwrap() | {"expert": expert}))
    dail.transfer(file, run, seed=seed)
    return {"seed": seed} | play(run, episodes)


def main(out: Path, seeds: tuple[int, ...] = (0, 1, 2), episodes: int = 30) -> None:
    out.mkdir(parents=True, exist_ok=True)
    logging.getLogger("dail").setLevel(logging.ERROR)
    files = [out / f"video-{seed}.json" for seed in seeds]
    for seed, file in zip(seeds, files, strict=True):
        if not file.exists():
            file.write_text(json.dumps(measure(seed, episodes, out)))
    table = pd.DataFrame(json.loads(each.read_text()) for each in files).drop(columns="outcomes")
    print(table.to_markdown(index=False, floatfmt=(".0f", ".2f", ".0f")))


if __name__ == "__main__":
    tyro.cli(main, description=__doc__)
