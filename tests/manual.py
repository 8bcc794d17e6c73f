"""Following a page of the manual, block by block, in the current folder."""

import re
import shlex
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def follow(page, dail, changes=None):
    """Saves the blocks that the text names a file for, and runs the `dail` commands."""
    text = (DOCS / page).read_text().replace("\\\n", "")
    for old, new in (changes or {}).items():
        assert old in text
        text = text.replace(old, new)
    for lead, language, block in re.findall(r"([^\n]*)\n\n```(\w+)\n(.*?)```", text, re.S):
        if named := re.search(r"Save .*?as `([\w.]+)`", lead):
            Path(named[1]).write_text(block)
        elif language == "sh":
            for line in block.splitlines():
                if line.startswith("dail "):
                    dail(*shlex.split(line)[1:])
