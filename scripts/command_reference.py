"""A hook for MkDocs, which adds a page with every command's --help."""

import contextlib
import io
from typing import Any

from mkdocs.structure.files import File, Files

from dail.cli import COMMANDS, main


def help_of(command: str) -> str:
    """What `dail COMMAND --help` prints."""
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        main([command, "--help"])
    return text.getvalue()


def on_files(files: Files, config: Any) -> None:
    """MkDocs calls this with the pages that it has found."""
    sections = (f"## `dail {name}`\n\n```text\n{help_of(name)}```\n" for name in COMMANDS)
    page = "\n".join(["# Command reference\n", *sections])
    files.append(File.generated(config, "command-reference.md", content=page))
