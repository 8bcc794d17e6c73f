"""Runs where LeRobot and robomimic are installed, and dail is not: see run.py."""

import shutil
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import robomimic.utils.obs_utils as observations
from lerobot.datasets import dataset_tools
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.datasets.utils import DEFAULT_FEATURES
from robomimic.utils.dataset import SequenceDataset

folder = Path(sys.argv[1])
expected = np.load(folder / "expected.npz")


def compare(name: str, rows: list[tuple]) -> None:
    """Each row is an observation, an action, a reward and a picture."""
    states, actions, rewards, pictures = map(np.array, zip(*rows, strict=True))
    # The formats order the keys in their own ways.
    np.testing.assert_array_equal(np.sort(states), np.sort(expected["observations"]).astype("f"))
    np.testing.assert_array_equal(actions, expected["actions"].astype("f"))
    np.testing.assert_array_equal(rewards.ravel(), expected["rewards"].astype("f"))
    gap = np.abs(pictures.astype(float) - expected["pictures"]).mean()
    assert gap < 2, gap
    print(f"{name}: {len(rows)} steps are equal; pixels differ by {gap:.2f} of 255 in the mean")


dataset = LeRobotDataset("local/set", root=folder / "lerobot", video_backend="pyav")
keys = "observation.state", "action", "next.reward"
camera = "observation.images.camera"
frames = (dataset[index] for index in range(len(dataset)))
compare(
    "LeRobot",
    [(*(f[k].numpy() for k in keys), 255 * f[camera].permute(1, 2, 0).numpy()) for f in frames],
)

with h5py.File(folder / "set.hdf5") as file:
    numbers = sorted(set(file["data/demo_0/obs"]) - {"camera_image"})
observations.initialize_obs_utils_with_obs_specs(
    {"obs": {"low_dim": numbers, "rgb": ["camera_image"]}}
)
dataset = SequenceDataset(
    str(folder / "set.hdf5"), [*numbers, "camera_image"], ["actions", "rewards"]
)
rows = []
for item in (dataset[index] for index in range(len(dataset))):
    state = np.hstack([item["obs"][key][0] for key in numbers]).astype("f")
    rows.append((state, item["actions"][0], item["rewards"][0], item["obs"]["camera_image"][0]))
compare("robomimic", rows)


# LeRobot's own tools, through a dataset's life.
scratch = Path(tempfile.mkdtemp(dir=folder))
whole = LeRobotDataset(
    "local/set", root=shutil.copytree(folder / "lerobot", scratch / "copy"), video_backend="pyav"
)
lengths = list(whole.meta.episodes["length"])
parts = dataset_tools.split_dataset(whole, {"a": [0], "b": [1, 2]}, scratch / "split")
np.testing.assert_allclose(
    parts["a"].meta.stats["action"]["mean"],
    expected["actions"][: lengths[0]].mean(axis=0),
    atol=1e-5,
)
fewer = dataset_tools.delete_episodes(whole, [1], scratch / "fewer", "local/fewer")
assert len(fewer) == lengths[0] + lengths[2] and "q99" in fewer.meta.stats[camera]
merged = dataset_tools.merge_datasets(list(parts.values()), "local/merged", scratch / "merged")
np.testing.assert_allclose(
    merged.meta.stats["action"]["std"], expected["actions"].std(axis=0), atol=1e-5
)

own = set(whole.features) - set(DEFAULT_FEATURES)
for frame in [whole[index] for index in range(5)]:
    picture = (255 * frame[camera].permute(1, 2, 0).numpy()).astype(np.uint8)
    values = {key: np.atleast_1d(frame[key].numpy()) for key in own}
    whole.add_frame(values | {camera: picture, "task": frame["task"]})
whole.save_episode()
whole.finalize()
longer = LeRobotDataset("local/set", root=scratch / "copy", video_backend="pyav")
assert len(longer) == sum(lengths) + 5 and longer[len(longer) - 1]["episode_index"] == 3
shutil.rmtree(scratch)
print("LeRobot: split, delete, merge and append keep the episodes and their statistics")
