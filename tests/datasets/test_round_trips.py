"""Random valid recordings, written by each format's own library, come back number for number.

LeRobot and imitation write through Hugging Face's `datasets`; robomimic and D4RL through h5py.
"""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from minari.data_collector.episode_buffer import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage
from numpy.testing import assert_array_equal

from dail.datasets import read_recording
from dail.datasets.takes import Selection

lengths = st.lists(st.integers(1, 6), min_size=1, max_size=12)
shapes = st.lists(st.integers(1, 3), min_size=1, max_size=3).map(tuple)
floats = st.sampled_from(["float32", "float64"])
names = st.sampled_from(["arm", "Tool pose", "q_dot", "z", "10", "2"])
leaves = st.one_of(
    st.builds(lambda shape, dtype: spaces.Box(-2, 2, shape, dtype), shapes, floats),
    st.builds(spaces.Discrete, st.integers(1, 5)),
    st.builds(spaces.MultiBinary, st.integers(1, 3)),
    st.builds(spaces.MultiDiscrete, st.lists(st.integers(1, 4), min_size=1, max_size=3)),
)
nested = st.recursive(
    leaves,
    lambda inner: (
        st.lists(inner, min_size=1, max_size=3).map(spaces.Tuple)
        | st.dictionaries(names, inner, min_size=1, max_size=3).map(spaces.Dict)
    ),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    return lambda: tmp_path_factory.mktemp("recording")


@pytest.fixture(scope="module")
def hugging_face():
    module = pytest.importorskip("datasets", minversion="3")
    module.disable_progress_bars()
    return module


def draw(space, count):
    """`count` samples, stacked as Minari takes them; and the same as one table."""
    if isinstance(space, spaces.Dict):
        parts = {key: draw(space[key], count) for key in sorted(space.spaces)}
        return {k: v[0] for k, v in parts.items()}, np.hstack([v[1] for v in parts.values()])
    if isinstance(space, spaces.Tuple):
        parts = [draw(each, count) for each in space]
        return tuple(each[0] for each in parts), np.hstack([each[1] for each in parts])
    values = np.stack([space.sample() for _ in range(count)])
    return values, values.reshape(count, -1)


def numbers(rng, count, shape, dtype="float32"):
    return rng.standard_normal((count, *shape)).astype(dtype)


def assert_reads(path, expected, selection=None):
    takes = list(read_recording(path, selection).takes())
    assert len(takes) == len(expected)
    for take, arrays in zip(takes, expected, strict=True):
        for found, wanted in zip(
            (take.observations, take.actions, take.rewards), arrays, strict=True
        ):
            np.testing.assert_allclose(found, np.reshape(wanted, (len(wanted), -1)), rtol=1e-12)
    return takes


def minari_dataset(folder, observed, acted, episodes, kind):
    storage = MinariStorage.new(folder / "data", observed, acted, data_format=kind)
    storage.update_episodes(
        EpisodeBuffer(
            observations=observations,
            actions=actions,
            rewards=list(rewards),
            terminations=[False] * len(rewards),
            truncations=[False] * len(rewards),
            infos={},
        )
        for observations, actions, rewards in episodes
    )
    return folder


@given(nested, nested, lengths, st.sampled_from(["hdf5", "arrow", "parquet"]))
def test_minari(fresh, observed, acted, lengths, kind):
    observed.seed(0), acted.seed(1)
    drawn = [(draw(observed, n + 1), draw(acted, n), np.arange(n) / 4) for n in lengths[:3]]
    folder = minari_dataset(fresh(), observed, acted, [(o[0], a[0], r) for o, a, r in drawn], kind)
    assert_reads(folder, [(o[1], a[1], r) for o, a, r in drawn])


@pytest.mark.parametrize("kind", ["hdf5", "arrow", "parquet"])
def test_minari_with_a_camera_a_text_and_nested_goals(tmp_path, kind):
    goal = spaces.Dict(kettle=spaces.Box(-1, 1, (3,)), door=spaces.Box(-1, 1, (1,)))
    numeric = spaces.Dict(
        observation=spaces.Box(-1, 1, (5,)), achieved_goal=goal, desired_goal=goal
    )
    camera, acted = spaces.Box(0, 255, (64, 64, 3), np.uint8), spaces.Box(-1e30, 1e30, (2,))
    values, table = draw(numeric, 4)
    values |= {"camera": np.full((4, 64, 64, 3), 128, np.uint8), "task": ["lift"] * 4}
    observed = spaces.Dict({**numeric, "camera": camera, "task": spaces.Text(9)})
    minari_dataset(tmp_path, observed, acted, [(values, np.ones((3, 2), "f"), [0.0] * 3)], kind)
    (take,) = read_recording(tmp_path).takes()
    assert_array_equal(np.hstack([take.achieved, take.desired, take.observations]), table)
    assert take.action_bounds is None
    (take,) = read_recording(tmp_path, Selection(["camera"])).takes()
    assert_array_equal(take.observations, np.full((4, 64 * 64 * 3), 128))


def test_long_and_partial_arrow_episodes(tmp_path, caplog):
    box, steps = spaces.Box(-np.inf, np.inf, (1,)), 40_000
    episode = np.arange(steps + 1, dtype="f")[:, None], np.ones((steps, 1), "f"), np.zeros(steps)
    minari_dataset(tmp_path, box, box, [episode] * 3, "arrow")
    (tmp_path / "data" / "1" / "part-0.arrow").unlink()
    assert [take.name for take in assert_reads(tmp_path, [episode] * 2)] == ["0", "2"]


@given(lengths, shapes, floats, st.integers(1, 3), st.booleans())
def test_lerobot(fresh, hugging_face, lengths, shape, dtype, files, openpi):
    folder, rng = fresh(), np.random.default_rng(0)
    expected = [[numbers(rng, n, each, dtype) for each in (shape, (2,), ())] for n in lengths]
    keys = ["state", "actions"] if openpi else ["observation.state", "action"]
    value = hugging_face.Value(dtype)
    arrays = [None, None, hugging_face.Array2D, hugging_face.Array3D]
    state = arrays[len(shape)](shape, dtype) if shape[1:] else hugging_face.Sequence(value, *shape)
    features = dict(
        zip([*keys, "next.reward"], [state, hugging_face.Sequence(value, 2), value], strict=True)
    )
    columns = dict(zip(features, map(np.concatenate, zip(*expected, strict=True)), strict=True))
    columns["episode_index"] = np.repeat(range(len(lengths)), lengths)
    columns["frame_index"] = np.concatenate([np.arange(n) for n in lengths])
    features |= dict.fromkeys(["episode_index", "frame_index"], hugging_face.Value("int64"))
    dataset = hugging_face.Dataset.from_dict(columns, hugging_face.Features(features))
    (folder / "data").mkdir(), (folder / "meta").mkdir()
    for index in range(files := min(files, sum(lengths))):
        dataset.shard(files, index, contiguous=True).to_parquet(
            folder / "data" / f"{index}.parquet"
        )
    splits = {"train": "0:1", "rest": f"1:{len(lengths)}"}
    info = {"total_episodes": len(lengths), "total_frames": sum(lengths), "splits": splits}
    (folder / "meta" / "info.json").write_text(json.dumps(info))
    assert_reads(folder, expected)
    assert_reads(folder, expected[:1], Selection(keys[:1], "train"))


@given(lengths, shapes, st.sampled_from([(), (1,), (3,)]), st.integers(1, 2))
def test_imitations_folder(fresh, hugging_face, lengths, shape, action, shards):
    folder, rng = fresh() / "final.npz", np.random.default_rng(0)
    expected = [
        (numbers(rng, n + 1, shape), numbers(rng, n, action), numbers(rng, n, ())) for n in lengths
    ]
    columns = dict(
        zip(["obs", "acts", "rews"], map(list, zip(*expected, strict=True)), strict=True)
    )
    columns |= {"infos": [["{}"] * n for n in lengths], "terminal": [True] * len(lengths)}
    dataset = hugging_face.Dataset.from_dict(columns)
    dataset.save_to_disk(folder, num_shards=min(shards, len(lengths)))
    takes = assert_reads(folder, expected)
    assert [take.terminated for take in takes] == [n < max(lengths) for n in lengths]


@given(lengths, shapes)
def test_imitations_archive(fresh, lengths, shape):
    path, rng = fresh() / "final.npz", np.random.default_rng(0)
    expected = [
        (numbers(rng, n + 1, shape), numbers(rng, n, (2,)), numbers(rng, n, ())) for n in lengths
    ]
    arrays = zip(
        ["obs", "acts", "rews"], map(np.concatenate, zip(*expected, strict=True)), strict=True
    )
    np.savez_compressed(path, indices=np.cumsum(lengths[:-1]), **dict(arrays))
    assert_reads(path, expected)


@given(lengths, shapes, floats)
def test_robomimic(fresh, lengths, shape, dtype):
    path, rng = fresh() / "demo.hdf5", np.random.default_rng(0)
    drawn = [[numbers(rng, n, each, dtype) for each in ((3,), shape, (2,), ())] for n in lengths]
    with h5py.File(path, "w") as file:
        for index, arrays in enumerate(drawn):
            keys = "obs/eef", "obs/datagen_info/pose/arm", "actions", "rewards"
            file.create_group(f"data/demo_{index}").update(zip(keys, arrays, strict=True))
        file["data"].attrs["total"] = sum(lengths)
    assert_reads(path, [(top, actions, rewards) for top, _, actions, rewards in drawn])
    assert_reads(path, [each[1:] for each in drawn], Selection(["datagen_info"]))


@given(lengths, shapes, st.booleans(), st.sampled_from(["terminals", "timeouts"]))
def test_d4rl(fresh, lengths, shape, grouped, ending):
    path, rng = fresh() / "data.hdf5", np.random.default_rng(0)
    expected = [[numbers(rng, n, each) for each in (shape, (2,), ())] for n in lengths]
    keys = "observations/state" if grouped else "observations", "actions", "rewards"
    with h5py.File(path, "w") as file:
        file.update(zip(keys, map(np.concatenate, zip(*expected, strict=True)), strict=True))
        file[ending] = np.isin(np.arange(sum(lengths)) + 1, np.cumsum(lengths))
    assert_reads(path, expected, Selection(["state"] * grouped))


@given(
    lengths,
    st.integers(1, 12),
    st.sampled_from([",.", ";,", "\t.", ",,"]),
    st.text('a,;"\n ', max_size=3),
)
def test_csv(fresh, lengths, width, marks, note):
    path, rng = fresh() / "log.csv", np.random.default_rng(0)
    expected = [
        [numbers(rng, n, each, "float64") for each in ((width,), (1,), (1,))] for n in lengths
    ]
    columns = [*(f"observation_{index}" for index in range(width)), "action_0", "reward"]
    table = pd.DataFrame(np.vstack([np.hstack(each) for each in expected]), columns=columns)
    table = table.assign(episode=np.repeat(range(len(lengths)), lengths), note=note)
    table.sample(frac=1, axis=1, random_state=0).to_csv(path, sep=marks[0], decimal=marks[1])
    assert_reads(path, expected)
