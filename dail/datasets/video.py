"""An episode's part of a video file."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dail.core.errors import InputError


@dataclass(frozen=True)
class Video:
    """`count` frames of the MP4 file at `path`, from `start` seconds on."""

    path: Path
    start: float
    count: int

    def frames(self) -> Iterator[np.ndarray]:
        """Each as [H, W, 3] bytes, one at a time."""
        import imageio_ffmpeg

        # As any other format, the file could be a playlist that names files and hosts to open.
        options = ["-f", "mp4", "-ss", f"{max(self.start - 1e-3, 0):.4f}"]
        read = 0
        try:
            with closing(imageio_ffmpeg.read_frames(str(self.path), input_params=options)) as file:
                width, height = next(file)["size"]
                for read, frame in enumerate(file, 1):
                    yield np.frombuffer(frame, np.uint8).reshape(height, width, 3)
                    if read == self.count:
                        return
        except (OSError, RuntimeError) as error:
            raise InputError(f"{self.path} is missing, or no MP4 video; fetch it again") from error
        raise InputError(f"{self.path} ends after {read} of {self.count} frames; fetch it again")
