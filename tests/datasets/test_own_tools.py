"""What each format's own tools need of a dataset. `make loaders` runs the tools themselves."""

import errno
import json

import h5py
import minari
import numpy as np
import pandas as pd
import rigs

from dail.cli import main
from dail.datasets import read_recording, robomimic_writer

ODD = "collect", "rigs:half_hearted", "--env", "rigs:Odd-v0", "--episodes", 12


def test_lerobot_gets_its_rate_names_and_statistics(dail, tmp_path):
    said = dail(*ODD, "--format", "lerobot", "--out", tmp_path / "set")
    info, stats = (
        json.loads((tmp_path / f"set/meta/{n}.json").read_text()) for n in ("info", "stats")
    )
    assert (info["fps"], len(info["features"]["action"]["names"])) == (10, 2)
    takes = list(read_recording(tmp_path / "set").takes())
    failed = sum(np.linalg.norm(take.observations[-1]) > 0.15 for take in takes)
    assert 0 < failed < 12 and f"{failed} " in said
    assert not np.any([take.rewards for take in takes])

    actions = np.array([take.actions for take in takes], float)
    np.testing.assert_allclose(stats["action"]["q90"], np.quantile(actions, 0.9, axis=(0, 1)))
    episodes = pd.read_parquet(tmp_path / "set/meta/episodes")
    np.testing.assert_allclose(
        np.stack(episodes["stats/action/std"]), actions.std(axis=1), atol=1e-7
    )
    others = {name for name in episodes if "/" not in name}
    assert others == {"episode_index", "tasks", "length", "dataset_from_index", "dataset_to_index"}


def test_minari_opens_a_key_with_a_slash(dail, tmp_path):
    dail(*ODD, "--out", tmp_path / "set-v0")
    assert minari.MinariDataset(tmp_path / "set-v0/data")[0].observations["arm.way"].shape == (
        31,
        2,
    )


def test_robomimic_gets_actions_within_one_and_dail_the_real_ones(dail, tmp_path):
    out = tmp_path / "set.hdf5"
    dail(
        "collect",
        "careless:still",
        "--env",
        "robots:Scara-v0",
        "--episodes",
        1,
        "--format",
        "robomimic",
        "--out",
        out,
    )
    with h5py.File(out) as file:
        assert file["data/demo_0/actions"][0].tolist() == [0, 0]
    assert next(read_recording(out).takes()).actions[0].tolist() == [0.5, 1]


def test_a_full_disk_loses_no_episode(dail, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    command = [
        *map(str, ODD[:-1]),
        "40",
        "--format",
        "robomimic",
        "--out",
        str(tmp_path / "d.hdf5"),
    ]
    with monkeypatch.context() as patch:
        patch.setattr(robomimic_writer, "write_clips", full)
        assert main(command) == 1
    rigs.RESETS.clear()
    dail(*command)
    assert len(rigs.RESETS) < 8
    assert read_recording(tmp_path / "d.hdf5").summary()["episodes"] == 40
