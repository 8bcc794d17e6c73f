"""Keeping standard output for a command's own results."""

import atexit
import contextlib
import ctypes
import json
import os
import sys
from collections.abc import Iterator
from typing import Any


def print_fields(fields: dict[str, Any], as_json: bool) -> None:
    """Print one line for each field, or one JSON object."""
    lines = (f"{key}: {value}" for key, value in fields.items())
    print(json.dumps(fields) if as_json else "\n".join(lines))


@contextlib.contextmanager
def only_our_output() -> Iterator[None]:
    """Whatever environments and libraries print goes to standard error, from C too."""
    sys.stdout.flush()
    terminal = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)  # or C would print what it has buffered at exit
        os.dup2(terminal, 1)
        os.close(terminal)
        atexit.register(_divert_for_good)  # it runs before what a simulator has registered


def _divert_for_good() -> None:
    with contextlib.suppress(OSError, ValueError):  # the reader of a pipe may have gone
        sys.stdout.flush()
        os.dup2(2, 1)
