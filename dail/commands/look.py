"""`dail look`."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from dail.commands.output import only_our_output
from dail.core.settings import Group


class Look(Group):
    source: Annotated[Positional[str], arg(metavar="FILE")]
    """A scenario file; or a run's folder, whose calibration also shows where things are."""
    out: Path = Path("look")
    """The folder for the pictures. None is overwritten."""

    def run(self) -> None:
        with only_our_output():
            from dail.runs.looking import look

            lines = look(self.source, self.out)
        print(*lines, sep="\n")
