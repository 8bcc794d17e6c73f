"""Where LeRobot has an episode's video."""

import imageio.v3 as iio
import numpy as np
import pandas as pd
import pytest

from dail.core.errors import InputError
from dail.datasets.video import Video

pytest.importorskip("pyarrow")
KEY = "observation.images.top"
V2 = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
V3 = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"


def videos(folder, path, camera="top"):
    from dail.datasets.lerobot_videos import Videos

    return Videos(folder, {"video_path": path, "features": {KEY: {"dtype": "video"}}}, [camera])


def film(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    frames = np.arange(0, 240, 8, np.uint8)[:, None, None, None] * np.ones((32, 32, 3), np.uint8)
    iio.imwrite(path, frames, plugin="FFMPEG", fps=30)


def test_version_3_has_many_episodes_in_a_file(tmp_path):
    film(tmp_path / "videos" / KEY / "chunk-000" / "file-002.mp4")
    row = {"chunk_index": [0], "file_index": [2], "from_timestamp": [11 / 30]}
    row = {f"videos/{KEY}/{key}": value for key, value in row.items()} | {"episode_index": [4]}
    (tmp_path / "meta" / "episodes").mkdir(parents=True)
    pd.DataFrame(row).to_parquet(tmp_path / "meta" / "episodes" / "0.parquet")
    found = [each.mean() for each in videos(tmp_path, V3).of(4, 5)["top"].frames()]
    np.testing.assert_allclose(found, 8 * np.arange(11, 16), atol=3)


def test_version_2_has_a_file_for_each(tmp_path):
    path = tmp_path / "videos" / "chunk-001" / KEY / "episode_001002.mp4"
    assert videos(tmp_path, V2, KEY).of(1002, 9) == {KEY: Video(path, 0, 9)}


def test_mistakes(tmp_path):
    film(tmp_path / "short.mp4")
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile short.mp4\n")
    for attempt, cause in (
        (lambda: videos(tmp_path, V2, "tp"), "did you mean 'top'"),
        (lambda: videos(tmp_path, "../a.mp4").of(0, 9), "out of its folder"),
        (lambda: list(Video(tmp_path / "short.mp4", 0, 40).frames()), "after 30 of 40"),
        (lambda: list(Video(tmp_path / "list.mp4", 0, 9).frames()), "no MP4 video"),
    ):
        with pytest.raises(InputError, match=cause):
            attempt()
