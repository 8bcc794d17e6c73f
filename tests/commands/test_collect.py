import json
import signal
import subprocess
import sys
import time

import gymnasium as gym
import h5py
import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

from dail.datasets import read_recording

NAMES = {"minari": "set-v0", "lerobot": "set", "robomimic": "set.hdf5"}
REACH = "robots:reach", "--env", "robots:Point-v0"
SHORT = *REACH, "--kwargs", "max_episode_steps=5"  # it succeeds in about half


def test_every_format_holds_the_environments_own_numbers(dail, tmp_path):
    takes = {}
    for format, name in NAMES.items():
        dail("collect", *REACH, "--episodes", 11, "--format", format, "--out", tmp_path / name)
        takes[format] = list(read_recording(tmp_path / name).takes())
    with h5py.File(tmp_path / "set.hdf5") as file:
        env, demo = gym.make("robots:Point-v0"), file["data/demo_10"]
        first = env.reset(seed=int(demo.attrs["seed"]))[0]["desired_goal"]
        np.testing.assert_allclose(demo["obs/desired_goal"][0], first, atol=1e-6)
        after = env.step(demo["actions"][0])[0]["observation"]
        np.testing.assert_allclose(demo["next_obs/observation"][0], after, atol=1e-6)
        assert list(file["mask/valid"].asstr()) == ["demo_9"] and len(file["mask/train"]) == 10
    for minari, lerobot, robomimic in zip(*takes.values(), strict=True):
        states = np.hstack([minari.observations, minari.achieved, minari.desired])[:-1]
        np.testing.assert_allclose(lerobot.observations, states, atol=1e-6)
        for other in (lerobot, robomimic):
            np.testing.assert_allclose(other.actions, minari.actions, atol=1e-6)
            np.testing.assert_array_equal(other.rewards, minari.rewards)
    stats = json.loads((tmp_path / "set/meta/stats.json").read_text())["action"]
    np.testing.assert_allclose(
        stats["std"], np.vstack([t.actions for t in takes["lerobot"]]).std(0), 1e-4
    )


@pytest.mark.parametrize("count", [4, 5])
def test_lerobot_lists_the_episodes_of_every_batch(dail, tmp_path, monkeypatch, count):
    monkeypatch.setattr("dail.datasets.lerobot_writer._BATCH", 2)
    dail("collect", *SHORT, "--episodes", count, "--format", "lerobot", "--out", tmp_path / "set")
    listed = pd.read_parquet(tmp_path / "set/meta/episodes/chunk-000/file-000.parquet")
    assert listed["episode_index"].tolist() == list(range(count))


def test_only_successes_are_kept_and_the_attempts_are_counted(dail, tmp_path):
    said = dail(
        "collect",
        *SHORT,
        "--successes",
        "--episodes",
        12,
        "--format",
        "lerobot",
        "--out",
        tmp_path / "kept",
    )
    record = json.loads((tmp_path / "kept/meta/dail.json").read_text())
    dail("collect", *SHORT, "--episodes", record["attempts"], "--out", tmp_path / "all-v0")
    wins = [
        each
        for each in read_recording(tmp_path / "all-v0").takes()
        if each.rewards[-1] == 0 > each.rewards[0]
    ]
    assert f"from {record['attempts']} attempts" in said and record["attempts"] > 12 == len(wins)
    for kept, win in zip(read_recording(tmp_path / "kept").takes(), wins, strict=True):
        np.testing.assert_allclose(kept.actions, win.actions, atol=1e-6)
    assert (record["source"], record["seed"], record["only_successes"]) == ("robots:reach", 0, True)


@pytest.mark.slow
def test_a_killed_run_ends_with_the_same_dataset_for_any_workers(dail, refusal, tmp_path):
    given = [
        "collect",
        *SHORT,
        "--successes",
        "--episodes",
        "300",
        "--noise",
        "0.2",
        "--copies",
        "1",
    ]
    given += ["--format", "robomimic"]
    out, partial = tmp_path / "a.hdf5", tmp_path / ".partial-a.hdf5"
    process = subprocess.Popen([sys.executable, "-m", "dail", *given, "--out", out])
    while not (partial / "0000005.safetensors").exists() and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    assert process.wait() == -signal.SIGKILL and not out.exists()
    assert "its seed is 0, not 1" in refusal(*given, "--seed", 1, "--out", out)
    dail(*given, "--workers", 2, "--out", out)
    dail(*given, "--out", tmp_path / "b.hdf5")
    assert out.read_bytes() == (tmp_path / "b.hdf5").read_bytes() and not partial.exists()


def test_a_video_has_a_frame_for_each_state(dail, tmp_path):
    filmed = "robots:reach", "--env", "robots:FilmedPoint-v0", "--video", "--video-height", 32
    dail("collect", *filmed, "--episodes", 2, "--format", "lerobot", "--out", tmp_path / "set")
    take = list(read_recording(tmp_path / "set").takes())[1]
    frames = iio.imread(
        tmp_path / "set/videos/observation.images.camera/chunk-000/file-001.mp4", plugin="FFMPEG"
    )
    assert frames.shape == (21, 32, 32, 3)
    np.testing.assert_allclose(
        frames[:-1].mean(axis=(1, 2, 3)), 128 + 100 * take.observations[:, 0], atol=4
    )


@pytest.mark.parametrize(
    ("flags", "advice"),
    [(["--video"], "cannot render"), (["--format", "robomimic"], "set.hdf5")],
)
def test_what_cannot_be_written_is_refused_first(flags, advice, refusal, tmp_path):
    assert advice in refusal("collect", *REACH, *flags, "--out", tmp_path / "set")
    assert not list(tmp_path.iterdir())
