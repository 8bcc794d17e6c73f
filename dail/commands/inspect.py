"""`dail inspect`."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from dail.commands.arguments import Json
from dail.commands.output import only_our_output, print_fields
from dail.core.settings import Group


class Inspect(Group):
    path: Annotated[Positional[Path], arg(metavar="PATH")]
    """A recording in any format that dail reads, or a scenario file that has some."""
    plot: Path | None = None
    """Draw each demonstration into this picture, with its pieces and what they are tied to."""
    as_json: Json = False
    """Print JSON."""

    def run(self) -> None:
        with only_our_output():
            summary = {}
            if self.path.suffix.lower() != ".toml":
                from dail.datasets import read_recording

                summary = read_recording(self.path).summary()
            if self.plot or not summary:
                from dail.runs.inspecting import inspect_cuts

                summary |= inspect_cuts(self.path, self.plot)
        print_fields(summary, self.as_json)
