import json
import shutil
import sys
import zipfile

import h5py
import minari
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from dail.cli import main
from dail.core.errors import InputError
from dail.core.locations import DATA
from dail.core.specs import Spec
from dail.datasets import read_recording
from dail.datasets.conversion import Columns, check_actions, read_takes, to_episodes
from dail.datasets.takes import Selection, joined

LENGTHS = [3, 4, 2]
ENDS = np.cumsum(LENGTHS)
ACTIONS = np.arange(18, dtype="f").reshape(9, 2)
OBSERVATIONS = np.arange(27, dtype="f").reshape(9, 3)


def d4rl(folder, observations=OBSERVATIONS, actions=ACTIONS):
    with h5py.File(folder / "data.hdf5", "w") as file:
        file.update(observations=observations, actions=actions, rewards=np.ones((9, 1)))
        file.update(terminals=np.eye(9)[2], timeouts=np.eye(9, dtype=bool)[6])
    return folder / "data.hdf5"


def robomimic(folder, observations=OBSERVATIONS, actions=ACTIONS):
    with h5py.File(folder / "data.hdf5", "w") as file:
        for number, seen, done in zip(
            (2, 9, 10), np.split(observations, ENDS[:-1]), np.split(actions, ENDS[:-1]), strict=True
        ):
            demo = file.create_group(f"data/demo_{number}")
            demo.update(actions=done, rewards=np.ones(len(done)), dones=np.ones(len(done)))
            demo.update(
                {
                    "obs/b": seen[:, 1:],
                    "obs/a": seen[:, 0],
                    "obs/image": np.ones((len(seen), 4, 4, 3)),
                }
            )
        file["mask/valid"] = np.array([b"demo_10"])
    return folder / "data.hdf5"


def imitation(folder, observations=OBSERVATIONS, actions=ACTIONS):
    np.savez(
        folder / "data.npz",
        obs=np.insert(observations, ENDS, -1, axis=0),
        acts=actions,
        indices=ENDS[:-1],
        rews=np.ones(9),
        terminal=np.ones(3, bool),
        infos=np.array([{}] * 9),
    )
    return folder / "data.npz"


def lerobot(folder, observations=OBSERVATIONS, actions=ACTIONS, files=((0, 9),), listed=3):
    columns = {"observation.state": list(observations), "action": list(np.resize(actions, (9, 2)))}
    columns["action"][len(actions) :] = [np.zeros(1, "f")] * (9 - len(actions))
    table = pa.table(
        columns | {"episode_index": np.repeat(range(3), LENGTHS), "next.reward": np.ones(9)}
    )
    for name in ("meta", "data/chunk-000"):
        (folder / name).mkdir(parents=True)
    (folder / "meta/info.json").write_text(json.dumps({"total_episodes": listed}))
    for start, stop in files:
        pq.write_table(table[start:stop], folder / f"data/chunk-000/file-{start}.parquet")
    return folder


def lerobot_v2(folder, **arrays):
    return lerobot(folder, files=((0, 3), (3, 7), (7, 9)), **arrays)


WRITERS = [d4rl, robomimic, imitation, lerobot, lerobot_v2]


@pytest.mark.parametrize("write", WRITERS)
def test_every_format_gives_the_same_episodes(dail, tmp_path, write):
    path = write(tmp_path)
    summary = {"episodes": 3, "steps": 9, "observation_dim": 3, "action_dim": 2, "mean_return": 3}
    assert summary.items() <= json.loads(dail("inspect", path, "--json")).items()
    takes = list(read_recording(path).takes())
    assert [len(take.actions) for take in takes] == LENGTHS
    assert_array_equal(np.vstack([take.actions for take in takes]), ACTIONS)
    assert_array_equal(np.vstack([t.observations[: len(t.actions)] for t in takes]), OBSERVATIONS)


@pytest.mark.parametrize("write", WRITERS)
def test_a_nan_is_named_with_its_file_and_episode(refusal, tmp_path, write):
    line = refusal(
        "inspect", write(tmp_path, observations=np.where(OBSERVATIONS == 13, np.nan, OBSERVATIONS))
    )
    assert str(tmp_path) in line
    assert f"episode {'demo_9' if write is robomimic else 1}" in line
    assert "NaN, infinite or missing value at step 1, column 1" in line


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("kept", [0, 0.5])
def test_truncated_and_empty_files(refusal, tmp_path, write, kept):
    path = write(tmp_path)
    file = next(path.rglob("*.parquet"), path)
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    line = refusal("inspect", path)
    assert file.name in line
    assert "truncated" in line or "empty" in line


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (d4rl, "7 rows of actions for 9 observations"),
        (robomimic, "episode demo_10 is empty"),
        (imitation, "12 observations do not fit 7 actions"),
        (lerobot, "episode 2 has a frame with 1 values of action, not 2"),
    ],
)
def test_wrong_shapes(refusal, tmp_path, write, cause):
    assert cause in refusal("inspect", write(tmp_path, actions=ACTIONS[:7]))


def test_only_a_real_termination_counts_as_one(tmp_path):
    assert [t.terminated for t in read_recording(d4rl(tmp_path)).takes()] == [True, False, False]
    assert [t.terminated for t in read_recording(imitation(tmp_path)).takes()] == [
        True,
        False,
        True,
    ]


def test_robomimic_keys_splits_and_next_observations(tmp_path):
    path = robomimic(tmp_path)
    with h5py.File(path, "a") as file:
        file["data/demo_10/next_obs/b"] = [[0, 0], [7, 8]]
    (take,) = read_recording(path, Selection(["b"], "valid")).takes()
    assert_array_equal(np.vstack([take.observations, take.final]), [[22, 23], [25, 26], [7, 8]])


def test_a_partial_download_warns(tmp_path, capsys):
    from dail.cli import main

    assert main(["inspect", str(lerobot(tmp_path, listed=100)), "--json"]) == 0
    captured = capsys.readouterr()
    assert json.loads(captured.out)["episodes"] == 3
    assert "3 of its 100 episodes" in captured.err


def test_sizes_are_refused_from_the_header(refusal, tmp_path):
    with h5py.File(tmp_path / "huge.hdf5", "w") as file:
        for key in ("observations", "actions"):
            file.create_dataset(key, (10**12, 4), "f", chunks=True)
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        for key in ("obs", "acts", "indices"):
            with archive.open(f"{key}.npy", "w") as member:
                header = {"descr": "<f4", "fortran_order": False, "shape": (10**12, 4)}
                np.lib.format.write_array_header_1_0(member, header)
    for name in ("huge.hdf5", "huge.npz"):
        assert "past the limit of 4 GiB" in refusal("inspect", tmp_path / name)


def test_pickles_are_refused(refusal, tmp_path):
    np.savez(tmp_path / "data.npz", obs=np.array([{}]), acts=ACTIONS, indices=[])
    assert "never unpickles" in refusal("inspect", tmp_path / "data.npz")


def test_a_missing_extra_names_its_install_command(refusal, tmp_path, monkeypatch):
    path = lerobot(tmp_path)
    for name in ("lerobot", "arrow"):
        monkeypatch.delitem(sys.modules, f"dail.datasets.{name}", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install 'dail[lerobot]'" in refusal("inspect", path)


def test_the_scenario_says_which_columns_are_which(tmp_path):
    columns = Columns(
        observation="observation[2]", achieved_goal="observation[0]", desired_goal="observation[1]"
    )
    spec = Spec((1,), 1, np.zeros(2), np.full(2, 20.0), 9)
    first = to_episodes(read_takes([d4rl(tmp_path)], columns), spec)[0]
    assert_array_equal(first.states, OBSERVATIONS[:3, [2, 0, 1]])
    np.testing.assert_allclose(
        first.actions, ACTIONS[:2] / 10 - 1, 1e-6
    )  # the third has no outcome


def test_minari_opens_what_collect_writes(dail, refusal, tmp_path, monkeypatch):
    out = tmp_path / "pushes-v0"
    dail("collect", DATA / "experts" / "push-2", "--episodes", 3, "--out", out)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = minari.load_dataset("pushes-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (3, 180)
    assert dataset.recover_environment().spec.id == "dail/Push-v0"
    take = next(read_recording(out).takes())
    assert take.observations.shape == (61, 12)
    assert_array_equal(take.desired, dataset[0].observations["desired_goal"])
    assert_array_equal(take.actions, dataset[0].actions)
    assert "already exists" in refusal("collect", DATA / "experts" / "push-2", "--out", out)

    partial = shutil.copytree(out, tmp_path / "partial")
    with h5py.File(partial / "data" / "main_data.hdf5", "a") as file:
        del file["episode_1"]
    assert read_recording(partial).summary()["episodes"] == 2


@pytest.mark.parametrize("write", [d4rl, robomimic, imitation, lerobot])
@pytest.mark.parametrize("selection", [Selection(["nothing"]), Selection(split="nothing")])
def test_a_selection_is_obeyed_or_refused(tmp_path, write, selection):
    with pytest.raises(InputError, match=r"columns\.(keys|split)|unknown split"):
        list(read_recording(write(tmp_path), selection).takes())


@pytest.mark.parametrize(
    ("frames", "cause"), [([0, 1, 0, 1], "frame 0 twice"), ([0, 1, 5, 6], "from frame 1 to 5")]
)
def test_lerobot_frames_must_follow_each_other(refusal, tmp_path, frames, cause):
    (tmp_path / "meta").mkdir(), (tmp_path / "data").mkdir()
    (tmp_path / "meta" / "info.json").write_text("{}")
    columns = {"state": [[0.0]] * 4, "actions": [[1.0]] * 4, "episode_index": [0] * 4}
    pq.write_table(pa.table(columns | {"frame_index": frames}), tmp_path / "data" / "0.parquet")
    assert cause in refusal("inspect", tmp_path)


def test_raw_robomimic_states_need_their_model(refusal, tmp_path):
    with h5py.File(tmp_path / "demo.hdf5", "w") as file:
        file.create_group("data/demo_1").update(actions=ACTIONS, states=OBSERVATIONS)
    assert "no model_file" in refusal("inspect", tmp_path / "demo.hdf5")


def test_steps_are_counted_against_the_files_own_total(tmp_path, capsys):
    with h5py.File(robomimic(tmp_path), "a") as file:
        file["data"].attrs["total"] = 20
    assert main(["inspect", str(tmp_path / "data.hdf5")]) == 0
    assert "holds 9 of its 20 steps" in capsys.readouterr().err


def test_actions_in_other_units_are_refused_unless_the_robot_clipped_them(tmp_path):
    takes, spec = (
        read_takes([d4rl(tmp_path)], Columns()),
        Spec((3,), 0, np.zeros(2), np.full(2, 0.17), 9),
    )
    with pytest.raises(InputError, match=r"recorded from 1 to 17, and its bounds are 0 to 0\.17"):
        check_actions(takes, spec, clip=False)
    check_actions(takes, spec, clip=True)


def test_a_recording_with_one_key_is_not_copied():
    seen = np.arange(6.0).reshape(3, 2)
    assert np.shares_memory(joined([seen], "0"), seen)
    assert joined([seen, seen[:, 0]], "0").tolist() == [[0, 1, 0], [2, 3, 2], [4, 5, 4]]
