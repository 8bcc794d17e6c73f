"""`dail migrate`."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from dail.commands.output import only_our_output
from dail.core.settings import Group


class Migrate(Group):
    path: Annotated[Positional[Path], arg(metavar="PATH")]
    """A run folder, a folder of runs, or a dataset."""

    def run(self) -> None:
        from dail.runs.upgrading import upgrade

        with only_our_output():
            count = upgrade(self.path)
        print(f"upgraded {count} files in {self.path}" if count else f"{self.path} is up to date")
