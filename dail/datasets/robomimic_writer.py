"""Writing robomimic's HDF5, as its `dataset_states_to_obs.py` would."""

import json
import logging
from collections.abc import Iterable
from pathlib import Path

import imageio.v3 as iio
import numpy as np

from dail.datasets.robomimic import UNSCALED
from dail.datasets.writing import Clip, Origin, hdf5_file

log = logging.getLogger(__name__)

CAMERA = "camera_image"
_GYM_TYPE = 2  # robomimic's number for an environment that `gym.make` makes
_VALID = 10  # one in this many demonstrations is in the mask "valid"


def write_clips(path: Path, origin: Origin, clips: Iterable[Clip]) -> None:
    """Write the file at `path`, one episode at a time."""
    spec, names, total = origin.spec, [], 0
    # robomimic's policies end in a tanh, and cannot learn an action beyond 1.
    is_wide = not spec.choices and max(-spec.action_low.min(), spec.action_high.max()) > 1
    if is_wide and spec.action_low.dtype.kind != "f":
        log.warning("warning: whole-number actions are kept exact; scale them before training")
        is_wide = False
    with hdf5_file(path) as file:
        data = file.create_group("data")
        for number, (episode, seed, video) in enumerate(clips):
            names.append(f"demo_{number}")
            demo, total = data.create_group(names[-1]), total + len(episode)
            demo.attrs.update(num_samples=len(episode), seed=seed)
            for part, values in origin.observations(episode).items():
                key, rows = part.name.replace("/", "."), values if part.shape else values[:, None]
                demo[f"obs/{key}"], demo[f"next_obs/{key}"] = rows[:-1], rows[1:]
            if video:
                frames = iio.imread(video, plugin="FFMPEG")
                for group, rows in (("obs", frames[:-1]), ("next_obs", frames[1:])):
                    demo.create_dataset(
                        f"{group}/{CAMERA}", data=rows, compression="gzip", chunks=rows[:1].shape
                    )
            actions = spec.to_env_actions(episode.actions).reshape(len(episode), -1)
            demo.update(
                {"actions": episode.actions, UNSCALED: actions} if is_wide else {"actions": actions}
            )
            demo["rewards"] = np.asarray(episode.rewards, np.float64)
            last = np.arange(len(episode)) == len(episode) - 1
            demo["dones"] = (
                last if episode.successes is None else last | episode.successes
            ).astype(int)
        env_args = {"env_name": origin.record["env"], "type": _GYM_TYPE}
        env_args["env_kwargs"] = origin.record["kwargs"]
        data.attrs.update(
            total=total, env_args=json.dumps(env_args), dail=json.dumps(origin.record)
        )
        if is_wide:
            data.attrs.update(action_low=spec.action_low, action_high=spec.action_high)
        is_valid = np.arange(len(names)) % _VALID == _VALID - 1
        file["mask/train"] = np.array(names, "S")[~is_valid]
        file["mask/valid"] = np.array(names, "S")[is_valid]
