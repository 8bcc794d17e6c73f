"""robosuite's, LIBERO's, ALOHA's, ManiSkill's and Diffusion Policy's files, as they come."""

import json
import pickle

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from shipped import STRAIGHT, raw_states, stacking, zarr_array

from dail.core.errors import InputError
from dail.datasets import read_recording
from dail.datasets.choosing import check_one_task, chosen
from dail.datasets.takes import Selection


def takes_of(path, **selection):
    return list(read_recording(path, Selection(**selection)).takes())


@pytest.mark.parametrize("beside", [False, True])
def test_raw_states_give_poses_through_a_model_whose_meshes_are_gone(beside, tmp_path):
    raw_states(tmp_path / "demo.hdf5", [3], beside=beside)
    (take,) = takes_of(tmp_path, parts=["site/grip"])
    assert [key for key, _ in take.keys][-3:] == ["joint/base", "site/grip", "site/grip rotation"]
    np.testing.assert_allclose(take.observations[:, -12:-9], stacking(3)[0], atol=1e-12)
    assert take.observations[0, -9:].tolist() == np.eye(3).ravel().tolist()
    assert take.period == pytest.approx(6 / 119)


def test_libero_has_both_observations_and_states(tmp_path):
    with h5py.File(raw_states(tmp_path / "d.hdf5", [0]), "a") as file:
        file["data/demo_1/obs/ee_pos"] = file["data/demo_1/actions"] = stacking(0)[0]
    (take,) = takes_of(tmp_path / "d.hdf5", parts=["body/cube"])
    assert take.keys == (("ee_pos", 3), ("body/cube", 3), ("body/cube rotation", 9))
    np.testing.assert_allclose(take.observations[:, 3:6], stacking(0)[2])
    assert takes_of(tmp_path / "d.hdf5", keys=["states"])[0].keys == (("states", 37),)


@pytest.mark.parametrize(
    ("model", "part", "advice"),
    [
        (STRAIGHT, "body/cub", "did you mean 'body/cube'"),
        ("../../secret.xml", "body/cube", "models/secret.xml, is missing"),
        ("<mujoco><worldbody>", "body/cube", "cannot read the model"),
        (STRAIGHT.replace("<site", '<joint name="more"/><site'), "body/cube", "39 finite numbers"),
    ],
)
def test_states_that_give_no_pose_are_refused(model, part, advice, tmp_path):
    with pytest.raises(InputError, match=advice):
        takes_of(raw_states(tmp_path / "d.hdf5", [0], model), parts=[part])


def test_a_folder_of_aloha_episodes_is_read_in_order_without_its_cameras(tmp_path):
    for number in (10, 2):
        with h5py.File(tmp_path / f"episode_{number}.hdf5", "w") as file:
            file["action"] = file["observations/qpos"] = np.full((5, 14), number)
            file["observations/images/top"] = np.zeros((5, 900), "u1")  # as compressed
    takes = takes_of(tmp_path)
    assert [(each.name, each.actions[0, 0]) for each in takes] == [
        ("episode_2", 2),
        ("episode_10", 10),
    ]
    assert takes_of(tmp_path / "episode_2.hdf5")[0].keys == (("qpos", 14),)


def test_maniskill_needs_no_observations_and_says_what_failed(tmp_path):
    with h5py.File(tmp_path / "trajectory.h5", "w") as file:
        for number in range(2):
            file[f"traj_{number}/actions"] = np.zeros((4, 8))
            file[f"traj_{number}/success"] = [False] * 3 + [bool(number)]
            file[f"traj_{number}/env_states/actors/cube"] = np.ones((5, 13))
            file.create_group(f"traj_{number}/obs")
    takes = takes_of(tmp_path / "trajectory.h5")
    assert takes[0].keys == (("env_states/actors/cube", 13),)
    assert [each.succeeded for each in takes] == [False, True]


@pytest.fixture
def buffer(tmp_path):
    zarr_array(tmp_path / "meta/episode_ends", np.array([3, 8]))
    zarr_array(tmp_path / "data/action", np.ones((8, 2), "f"))
    return tmp_path


def test_a_replay_buffer_is_split_at_its_episode_ends(buffer):
    zarr_array(buffer / "data/state", np.arange(8.0)[:, None])
    assert [each.observations.ravel().tolist() for each in takes_of(buffer)] == [
        [0, 1, 2],
        [3, 4, 5, 6, 7],
    ]
    (buffer / "data/state/0.0").unlink()
    with pytest.raises(InputError, match="lacks some of its chunks"):
        takes_of(buffer)


def test_a_codec_that_runs_code_is_never_opened(buffer):
    class Trap:
        def __reduce__(self):
            return open, (str(buffer / "ran"), "w")

    zarr_array(buffer / "data/state", np.zeros((8, 1)), compressor={"id": "pickle"})
    (buffer / "data/state/0.0").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="by pickle"):
        takes_of(buffer)
    assert not (buffer / "ran").exists()


@pytest.fixture(params=["tasks.jsonl", "tasks.parquet"])
def chores(request, tmp_path):
    """Five LeRobot episodes, whose state is their number."""
    (tmp_path / "meta").mkdir()
    (tmp_path / "data").mkdir()
    (tmp_path / "meta/info.json").write_text("{}")
    rows = [{"task_index": n, "task": task} for n, task in enumerate(["Wipe it", "Stack it"])]
    if request.param == "tasks.jsonl":
        (tmp_path / "meta/tasks.jsonl").write_text("\n".join(map(json.dumps, rows)))
    else:
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / "meta/tasks.parquet")
    numbers = np.repeat(range(5), 2)
    columns = dict.fromkeys(["observation.state", "action", "episode_index"], numbers)
    pq.write_table(pa.table(columns | {"task_index": numbers % 2}), tmp_path / "data/all.parquet")
    return takes_of(tmp_path)


def test_episodes_are_chosen_by_task_and_by_place(chores):
    def numbers(episodes=(), tasks=()):
        return [each.observations[0, 0] for each in chosen(chores, episodes, tasks)]

    assert numbers(tasks=["stack  IT"]) == [1, 3]
    assert numbers([4, "0:2"]) == [0, 1, 4]
    assert numbers(["2:"], ["Wipe it"]) == [2, 4]
    for wrong in ([5], ["3:9"], [-1], ["first"]):
        with pytest.raises(InputError, match="0 to 4"):
            numbers(wrong)
    with pytest.raises(InputError, match="did you mean 'Stack it'"):
        numbers(tasks=["Stack"])
    with pytest.raises(InputError, match=r"2 tasks, such as 'Wipe it' \(3\)"):
        check_one_task(chores)
