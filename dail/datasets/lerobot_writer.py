"""Writing LeRobot's format, v3.0. Each episode has a Parquet file, and any video, of its own."""

import json
from collections import defaultdict
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import imageio.v3 as iio
import numpy as np
import pandas as pd

from dail.core.episodes import Episode
from dail.core.storage import write_bytes
from dail.datasets.arrow import pa, pq
from dail.datasets.lerobot_statistics import Statistics
from dail.datasets.writing import Clip, Origin

CAMERA = "observation.images.camera"
_CHUNK = 1000  # files in a folder
_BATCH = 100  # episodes in one Arrow table; a table for each would take 200 kB
_DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
_VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
_STATE, _SCENE = "observation.state", "observation.environment_state"


def write_clips(folder: Path, origin: Origin, clips: Iterable[Clip]) -> None:
    """Write the dataset in the empty `folder`, one episode at a time."""
    rate = origin.rate
    total = 0
    seeds = []
    episodes: list[dict[str, Any]] = []
    batches = []
    features: dict[str, Any] = {}
    statistics: dict[str, Statistics] = defaultdict(Statistics)
    for number, (episode, seed, video) in enumerate(clips):
        place = dict(zip(("chunk_index", "file_index"), divmod(number, _CHUNK), strict=True))
        frames = np.arange(len(episode))
        columns = _columns(origin, episode, bool(video)) | {
            "timestamp": (frames / rate).astype("f"),
            "frame_index": frames,
            "episode_index": 0 * frames + number,
            "index": total + frames,
            "task_index": 0 * frames,
        }
        _write_table(folder / _DATA.format(**place), columns)
        for key, values in columns.items():
            features[key] = {"dtype": str(values.dtype), "shape": [values[0].size], "names": None}
        counted = {key: (values, len(values)) for key, values in columns.items()}
        # With any other column, the dataset would not open once LeRobot has appended to it.
        row = {"episode_index": number, "tasks": [origin.task], "length": len(episode)}
        row |= {f"data/{key}": value for key, value in place.items()}
        row |= {"dataset_from_index": total, "dataset_to_index": total + len(episode)}
        if video:
            write_bytes(folder / _VIDEO.format(video_key=CAMERA, **place), video.read_bytes())
            times = {"from_timestamp": 0.0, "to_timestamp": len(episode) / rate}
            row |= {f"videos/{CAMERA}/{key}": value for key, value in (place | times).items()}
            pictures = np.array(list(islice(iio.imiter(video, plugin="FFMPEG"), 0, None, 10)))
            counted[CAMERA] = pictures[:, ::4, ::4].reshape(-1, 3) / 255, len(pictures)
            features[CAMERA] = _camera(pictures.shape[1:], rate)
        for key, rows in counted.items():
            statistics[key].add(*rows)
            own = _listed(key, Statistics().add(*rows))
            row |= {f"stats/{key}/{name}": value for name, value in own.items()}
        row |= {f"meta/episodes/{key}": 0 for key in place}
        episodes.append(row)
        if len(episodes) == _BATCH:
            batches.append(pa.Table.from_pylist(episodes))
            episodes.clear()
        seeds.append(seed)
        total += len(episode)

    features["action"]["names"] = [f"action[{index}]" for index in range(origin.spec.action_dim)]
    names = [f"{p.name}[{index}]" for p in origin.spec.own_form.parts for index in range(p.size)]
    for key in {_STATE, _SCENE} & set(features):
        features[key]["names"] = names
    info = {
        "codebase_version": "v3.0",
        "robot_type": origin.record["env"],
        "total_episodes": len(seeds),
        "total_frames": total,
        "total_tasks": 1,
        "chunks_size": _CHUNK,
        "data_files_size_in_mb": 100,
        "video_files_size_in_mb": 200,
        "fps": rate,
        "splits": {"train": f"0:{len(seeds)}"},
        "data_path": _DATA,
        "video_path": _VIDEO if CAMERA in features else None,
        "features": features,
    }
    stats = {key: _listed(key, each) for key, each in statistics.items()}
    record = origin.record | {"seeds": seeds}
    for name, document in (("info", info), ("stats", stats), ("dail", record)):
        write_bytes(folder / "meta" / f"{name}.json", json.dumps(document, indent=1).encode())
    tasks = pd.DataFrame({"task_index": [0]}, index=pd.Index([origin.task], object))
    write_bytes(folder / "meta" / "tasks.parquet", tasks.to_parquet())
    batches += [pa.Table.from_pylist(episodes)] if episodes else []
    _write_table(folder / "meta/episodes/chunk-000/file-000.parquet", pa.concat_tables(batches))


def _listed(key: str, statistics: Statistics) -> dict[str, list]:
    return statistics.listed(1, 1) if key == CAMERA else statistics.listed()


def _columns(origin: Origin, episode: Episode, filmed: bool) -> dict[str, np.ndarray]:
    """LeRobot's policies need a camera or else a state of the scene, which is then the same."""
    steps = len(episode)
    parts = [each[:-1].reshape(steps, -1) for each in origin.observations(episode).values()]
    columns = dict.fromkeys([_STATE] if filmed else [_STATE, _SCENE], np.hstack(parts, dtype="f"))
    columns["action"] = origin.spec.to_env_actions(episode.actions).reshape(steps, -1).astype("f")
    columns["next.reward"] = np.asarray(episode.rewards, np.float32)
    columns["next.done"] = np.arange(steps) == steps - 1
    return columns | ({} if episode.successes is None else {"next.success": episode.successes})


def _camera(shape: tuple[int, ...], rate: float) -> dict[str, Any]:
    facts = {"height": shape[0], "width": shape[1], "channels": 3, "fps": rate, "codec": "h264"}
    facts |= {"pix_fmt": "yuv420p", "is_depth_map": False}
    info = {f"video.{key}": value for key, value in facts.items()} | {"has_audio": False}
    return {
        "dtype": "video",
        "shape": shape,
        "names": ["height", "width", "channels"],
        "info": info,
    }


def _write_table(path: Path, table: Any) -> None:
    """A feature of one number is a plain column, as LeRobot has it."""
    if isinstance(table, dict):
        table = pa.table(
            {
                key: pa.FixedSizeListArray.from_arrays(values.ravel(), values[0].size)
                if values[0].size > 1
                else values.ravel()
                for key, values in table.items()
            }
        )
    content = pa.BufferOutputStream()
    pq.write_table(table, content)
    write_bytes(path, content.getvalue().to_pybytes())
