"""The names and flags that the released manual shows."""

import pkgutil
import re
from pathlib import Path

import pytest

from dail.cli import main

NAMES = """
    dail.transfer dail.load_policy dail.load_expert dail.Policy.reset dail.InputError dail.RunError
    dail.compgraph.build_compgraph dail.compgraph.get_ddpg_ph dail.compgraph.shapes_of
    dail.config.Settings dail.checkpoint.save_variables dail.checkpoint.restore_variables
    dail.nn.block.Block dail.envs.suites.robosuite_experts.stack dail.envs.builtin.altered.Altered
    dail.envs.builtin.limbs.SpeedPattern dail.envs.builtin.panda.PandaEnv
    dail.envs.builtin.rover.rover_maze dail.nn.placeholders.shapes_of dail.policies.store
"""
FLAGS = dict(
    line.split(": ") for line in Path(__file__).with_name("flags.txt").read_text().splitlines()
)


@pytest.mark.parametrize("name", NAMES.split())
def test_a_name_is_still_there(name):
    assert pkgutil.resolve_name(name)


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_is_still_there(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    with pytest.raises(SystemExit):
        main([command, "--help"])
    assert set(FLAGS[command].split()) <= set(
        re.findall(r"--[a-z][\w.-]*\w", capsys.readouterr().out)
    )
