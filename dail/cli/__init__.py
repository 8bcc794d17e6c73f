"""The `dail` command. Each subcommand imports what it needs only when it runs.

It reads these environment variables:

- `MUJOCO_GL`: OpenGL for `--video`: `egl` (the default without a screen) or `osmesa`. Nothing else
  needs OpenGL.
- `DAIL_COMPILE_CACHE`: The folder in which XLA keeps compiled loops, so that later runs start
  sooner. The default is in your cache folder (`~/.cache/dail` on Linux), holds at most 500 MB, and
  can be deleted at any time. An empty value turns it off. It holds machine code: keep a folder of
  your own private to one user and one kind of CPU.
- `TF_NUM_INTRAOP_THREADS`: TensorFlow's threads; 1 by default, since the networks are small.
"""

import contextlib
import errno
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from dail.core.errors import InputError, RunError, unknown
from dail.core.version import __version__

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

COMMANDS = {
    "transfer": "move a skill from the expert to the learner, and evaluate it",
    "run": "perform a transferred skill on the run's learner",
    "scenarios": "list the built-in scenarios",
    "describe": "draft a scenario's table, from play in an environment or from a recording",
    "check": "validate a scenario and compare its two domains; trains nothing",
    "look": "save what each camera sees, with the objects that it finds drawn over it",
    "train": "train an expert",
    "evaluate": "score a run or an expert's file, or film it",
    "collect": "record a policy's episodes as a Minari, LeRobot or robomimic dataset",
    "inspect": "summarise a recording, and draw how its demonstrations are cut",
    "export": "write a policy as ONNX",
    "sweep": "run many transfers in parallel",
    "suite": "run every task of a suite from one alignment",
    "report": "make tables and plots over runs",
    "migrate": "upgrade what an earlier release stored, in place",
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a user's mistake, 1 for a failed run."""
    name, *rest = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("-h", "--help"):
        listing = "\n".join(f"  {key:<11}{text}" for key, text in COMMANDS.items())
        print("usage: dail COMMAND [OPTIONS]", listing, "Each has its own --help.", sep="\n\n")
        return 0
    if name == "--version":
        print(__version__)
        return 0
    _prepare_process()
    try:
        if name not in COMMANDS:
            raise unknown("command", name, COMMANDS)
        _run(name, rest)
    except InputError as error:
        return _fail(error, 2)
    except (RunError, OSError) as error:
        if table := getattr(error, "table", None):  # of the jobs that did not fail
            print(table)
        full = getattr(error, "errno", None) in _DISK_FULL
        advice = "; free some disk space, and run the same command again" if full else ""
        return _fail(f"{str(error) or type(error).__name__}{advice}", 1)
    except MemoryError as error:
        cause = f" ({error})" if str(error) else ""
        return _fail(f"out of memory{cause}; ask for fewer episodes or steps", 1)
    except KeyboardInterrupt:
        return _fail("interrupted; the same command carries on from here", 130)
    return 0


def _run(name: str, arguments: list[str]) -> None:
    import tyro
    from pydantic import ValidationError

    from dail.core.settings import explain

    parser = getattr(importlib.import_module(f"dail.commands.{name}"), name.capitalize())
    complaints = io.StringIO()
    try:
        with contextlib.redirect_stderr(complaints):
            prog, about = f"dail {name}", COMMANDS[name]
            command = tyro.cli(parser, args=arguments, prog=prog, description=about)
    except SystemExit as stop:
        cause, group = stop.__context__, ""
        if cause and isinstance(cause.__context__, ValidationError):  # in a group of settings
            cause, group = cause.__context__, f"{cause.args[-1]}."
        if isinstance(cause, ValidationError):
            raise explain(cause, parser, "setting", group) from None
        sys.stderr.write(complaints.getvalue())
        raise
    command.run()


def _prepare_process() -> None:
    # NumPy's matrices here are tiny, and idle BLAS threads would spin on the other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    log = logging.getLogger("dail")
    log.handlers = [logging.StreamHandler(sys.stderr)]
    log.setLevel(logging.INFO)
    log.propagate = False


def _fail(error: object, status: int) -> int:
    print("error:", " ".join(str(error).split()), file=sys.stderr)
    return status
