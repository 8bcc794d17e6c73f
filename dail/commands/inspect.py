"""`dail inspect`."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from dail.commands.arguments import Json
from dail.commands.output import only_our_output, print_fields
from dail.core.settings import Group


class Inspect(Group):
    path: Annotated[Positional[Path], arg(metavar="PATH")]
    """A recording, in any format of docs/recordings.md."""
    as_json: Json = False
    """Print JSON."""

    def run(self) -> None:
        from dail.datasets import read_recording

        with only_our_output():
            summary = read_recording(self.path).summary()
        print_fields(summary, self.as_json)
