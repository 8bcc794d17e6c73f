"""Where a LeRobot folder, v2 or v3, has each episode's video."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from dail.core.errors import InputError, unknown
from dail.datasets.arrow import pq
from dail.datasets.video import Video

_PREFIX = "observation.images."


class Videos:
    """Of these `cameras`, named with or without LeRobot's prefix. `info` is the folder's own."""

    def __init__(self, folder: Path, info: dict[str, Any], cameras: Sequence[str]) -> None:
        self._folder = folder
        self._info = info
        features = info.get("features", {}).items() if cameras else ()
        own = [key for key, each in features if each.get("dtype") == "video"]
        known = {key.removeprefix(_PREFIX): key for key in own}
        if missing := [each for each in cameras if each.removeprefix(_PREFIX) not in known]:
            raise unknown("camera", missing[0], known or ["none, as it has no video"])
        self._keys = {each: known[each.removeprefix(_PREFIX)] for each in cameras}

    def of(self, episode: int, frames: int) -> dict[str, Video]:
        """By the cameras' names."""
        videos = {}
        for name, key in self._keys.items():
            own = self._episodes.get(episode, {})
            place = {k: own.get(f"videos/{key}/{k}", 0) for k in ("chunk_index", "file_index")}
            place |= {"episode_chunk": episode // self._info.get("chunks_size", 1000)}
            file = Path(
                self._info["video_path"].format(video_key=key, episode_index=episode, **place)
            )
            if file.is_absolute() or ".." in file.parts:
                raise InputError(f"its video_path leads out of its folder, to {file}; correct that")
            start = own.get(f"videos/{key}/from_timestamp", 0.0)
            videos[name] = Video(self._folder / file, start, frames)
        return videos

    @cached_property
    def _episodes(self) -> dict[int, dict[str, Any]]:
        """Only v3 has these."""
        rows = []
        for file in sorted((self._folder / "meta" / "episodes").rglob("[!.]*.parquet")):
            names = [each for each in pq.read_schema(file).names if each.startswith("videos/")]
            rows += pq.read_table(file, columns=["episode_index", *names]).to_pylist()
        return {row["episode_index"]: row for row in rows}
