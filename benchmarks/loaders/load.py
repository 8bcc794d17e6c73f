"""Runs where LeRobot and robomimic are installed, and dail is not: see run.py."""

import sys
from pathlib import Path

import h5py
import numpy as np
import robomimic.utils.obs_utils as observations
from lerobot.datasets.lerobot_dataset import LeRobotDataset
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
