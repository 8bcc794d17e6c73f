import logging
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from dail.cli import main

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps Ray on 127.0.0.1; read at its import
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as the command does, and so its helper processes
os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parent), *sys.path])


def pytest_configure(config):
    """The tests compile the same few loops again and again, so they share the results."""
    os.environ.setdefault("DAIL_COMPILE_CACHE", str(config.cache.mkdir("compiled")))
    if hasattr(config, "workerinput") or not config.getoption("numprocesses", None):
        from dail.core.startup import start_tensorflow  # NumPy reads the variable above

        start_tensorflow()


@pytest.fixture(autouse=True)
def quiet_log():
    """A command logs to its own test's standard error, which is closed by the next test."""
    yield
    logging.getLogger("dail").handlers.clear()


@pytest.fixture
def dail(capsys):
    """Runs a command that must succeed, and returns its standard output."""

    def run(*arguments):
        if arguments[0] == "transfer" and "--spare-cores" not in arguments:
            arguments += "--spare-cores", 0  # the other core runs tests too
        status = main([str(each) for each in arguments])
        captured = capsys.readouterr()
        assert status == 0, captured.err
        return captured.out

    return run


@pytest.fixture
def refusal(capsys):
    """Runs a command that must be refused, and returns its one line."""

    def run(*arguments):
        status = main([str(each) for each in arguments])
        captured = capsys.readouterr()
        assert (status, captured.out) == (2, "")
        (line,) = captured.err.splitlines()
        assert line.startswith("error: ")
        return line

    return run
