"""`dail report`."""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from dail.commands.output import only_our_output
from dail.core.errors import InputError
from dail.core.settings import Group


class Report(Group):
    folders: Annotated[Positional[list[Path]], arg(metavar="DIR ...")]
    """Run folders, or folders that hold them."""
    out: Path | None = None
    """A new folder for the Markdown, CSV and pictures. Default: report/ in the first DIR."""
    html: bool = False
    """Write one run as one page, with clips of a success and a failure. --out is then a new file.
    Default: report.html in DIR."""

    def run(self) -> None:
        if not self.html:
            from dail.evaluation.report import write_report

            print(write_report(self.folders, self.out))
            return
        if len(self.folders) != 1:
            raise InputError("--html shows one run; give one folder")
        with only_our_output():
            from dail.runs.playback.page import write_page

            page = write_page(self.folders[0], self.out)
        print(f"wrote {page}")
