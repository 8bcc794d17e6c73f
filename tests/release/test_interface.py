"""A program written against a release still finds its imports, arguments and flags."""

import functools
import importlib
import inspect
import json
import re
from pathlib import Path

import pytest

from dail.cli import main

INTERFACE = json.loads((Path(__file__).parent / "958b76a" / "interface.json").read_text())


@pytest.mark.parametrize("module", INTERFACE["python"])
def test_every_public_name_takes_its_released_arguments(module):
    found = importlib.import_module(module)
    for name, released in INTERFACE["python"][module].items():
        value = functools.reduce(getattr, name.split("."), found)
        if released is None:
            continue
        if hasattr(value, "model_fields"):  # pydantic has no signature before its first use
            assert set(released) - {"data"} <= set(value.model_fields), name
            continue
        now = {k: v for k, v in inspect.signature(value).parameters.items() if k != "self"}
        by_position = [key for key, each in now.items() if each.kind != each.KEYWORD_ONLY]
        released_by_position = [key for key in released if key in by_position]
        assert set(released) <= set(now), name
        assert by_position[: len(released_by_position)] == released_by_position, name
        for key in set(now) - set(released):
            assert now[key].default is not inspect.Parameter.empty, (name, key)


@pytest.mark.parametrize("command", INTERFACE["flags"])
def test_every_flag_is_still_there(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    with pytest.raises(SystemExit):
        main([command, "--help"])
    listed = set(re.findall(r"--[a-z][\w.-]*\w", capsys.readouterr().out))
    assert set(INTERFACE["flags"][command]) <= listed
