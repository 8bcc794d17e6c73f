"""`dail report`."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from dail.core.settings import Group


class Report(Group):
    folders: Annotated[Positional[list[Path]], arg(metavar="DIR ...")]
    """Run folders, or folders that hold them."""
    out: Path | None = None
    """A new folder for the Markdown, CSV and pictures. Default: report/ in the first DIR."""

    def run(self) -> None:
        from dail.evaluation.report import write_report

        print(write_report(self.folders, self.out))
