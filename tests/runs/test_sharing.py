"""Spare cores change nothing but the time."""

import json
import os
import subprocess
import sys
from collections import Counter

import pytest

from dail.config import Settings
from dail.core.stages import Stages
from dail.experience.robot import Experience
from dail.method_base import Budget, TransferData
from dail.runs.transfer.sharing import spare_cores
from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario
from examples import TINY, flags, write_scenario


def helpers_for(scenario, folder, **options):
    with open_domains(load_scenario(scenario), spare_cores=2, **options) as domains:
        robots = [Experience(each, Stages(folder), Settings()) for each in domains]
        return spare_cores(TransferData(*robots, Budget(0, 0, 0))).count


def test_only_known_simulations_are_opened_on_other_cores(tmp_path):
    assert helpers_for("push-embodiment", tmp_path) == 2
    assert helpers_for("push-embodiment", tmp_path, copies=1) == 0
    assert helpers_for(write_scenario(tmp_path), tmp_path) == 0


@pytest.mark.slow
@pytest.mark.long
def test_a_run_shared_with_another_process_is_the_same_bit_for_bit(dail, tmp_path, monkeypatch):
    made_here, fitted = [], Experience.fitted

    def noting(robot, name, module, fit):
        return fitted(robot, name, module, lambda rng: (made_here.append(name), fit(rng))[1])

    monkeypatch.setattr(Experience, "fitted", noting)
    found, options = [], [*flags(TINY), "--method", "shadow", "gama"]
    for cores in (1, 0):
        made_here.clear()
        out = tmp_path / str(cores)
        dail("transfer", "push-embodiment", *options, "--spare-cores", cores, "--out", out)
        files = {path.relative_to(out): path.read_bytes() for path in out.rglob("*.safetensors")}
        results = json.loads((out / "results.json").read_text())
        found.append((len(made_here), files, results | {"seconds": 0, "evaluation_seconds": 0}))
    assert found[0][0] < found[1][0]
    assert found[0][1:] == found[1][1:]


@pytest.mark.slow
def test_a_process_that_only_steps_environments_loads_no_tensorflow(tmp_path):
    options = [
        *flags(TINY),
        "--method",
        "shadow",
        "--spare-cores",
        1,
        "--out",
        tmp_path / "run",
    ]
    command = [sys.executable, "-m", "dail", "transfer", "panda-push", *map(str, options)]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}  # each process lists its imports
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    imported = Counter(line.rpartition("|")[2].strip() for line in done.stderr.splitlines())
    assert imported["dail.sampling.rollout"] == 2
    assert imported["dail.nn.block"] == 1
