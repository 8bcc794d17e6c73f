"""`dail collect`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field
from tyro.conf import arg

from dail.commands.arguments import ActingArguments
from dail.commands.output import only_our_output
from dail.core.settings import Positive


class Collect(ActingArguments):
    out: Path
    """The dataset's folder, or robomimic's .hdf5. It must not exist yet."""
    format: Literal["minari", "lerobot", "robomimic"] = "minari"
    """The dataset's format."""
    successes: bool = False
    """Keep only successful episodes, and go on until there are --episodes of them."""
    video: bool = False
    """Film each episode through the environment's own camera."""
    video_height: Annotated[int, Field(ge=16, le=2160, multiple_of=2)] = 128
    """In pixels."""
    noise: Annotated[float, arg(metavar="STD")] = 0.0
    """Gaussian noise on actions scaled to [-1, 1]."""
    play: bool = False
    """Record random play in the run's environment instead of its policy."""

    rate: Positive | None = None
    """Steps in a second. Default: from the environment's `dt`, or its render_fps."""
    accept_changes: bool = False
    """Carry on with an unfinished dataset although the code or its files have changed."""

    def run(self) -> None:
        from dail.runs.playback.collect import collect

        record: dict[str, Any] = {}
        with only_our_output():
            steps = collect(
                self.subject(),
                self.out,
                self.episodes,
                self.seed,
                self.workers,
                self.noise,
                self.play,
                format=self.format,
                successes=self.successes,
                video_height=self.video_height if self.video else None,
                rate=self.rate,
                accept_changes=self.accept_changes,
                record=record,
            )
        attempts = f", from {record['attempts']} attempts" * self.successes
        print(f"wrote {self.episodes} episodes, {steps:,} steps, to {self.out}{attempts}")
        if record["failed"]:
            print(f"{record['failed']} of them failed; --successes leaves such episodes out")
