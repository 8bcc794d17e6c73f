"""A result belongs to everything that made it."""

import json
import ntpath

import numpy as np
import pytest

import dail as package
from dail.core.locations import way_to
from dail.core.sources import named_sources
from examples import EXPERT, LEARNER, TINY, write_scenario

QUICK = TINY | {"method": "direct", "baselines": False}


@pytest.mark.slow
def test_data_files_and_scripts_are_part_of_a_run(tmp_path):
    (tmp_path / "motors.cal").write_text("1.0")
    script = tmp_path / "own_skill.py"
    script.write_text("from robots import push\ndef act(seen): return push(seen)\n")
    learner = LEARNER.replace("robots:Scara", "rigs:Calibrated")
    text = EXPERT.replace("robots:push", "own_skill:act") + learner
    scenario = write_scenario(tmp_path, f'{text}kwargs = {{ folder = "{tmp_path}" }}')
    run = tmp_path / "run"
    tables = [package.transfer(scenario, run, **QUICK)]

    for gain in ("0.9", "0.8"):
        (tmp_path / "motors.cal").write_text(gain)
        with pytest.raises(package.InputError, match=r"motors\.cal changed"):
            package.transfer(scenario, run, **QUICK)
        tables.append(package.transfer(scenario, run, accept_changes=True, **QUICK))
    kept = [run / f"results-before-changes{number}.json" for number in ("", "-2")]
    assert [json.loads(each.read_text()) for each in kept] == tables[:2]

    package.load_policy(run)
    script.write_text("from robots import push\ndef act(seen): return -push(seen)\n")
    with pytest.raises(package.InputError, match=r"own_skill\.py changed"):
        package.load_policy(run)
    assert package.load_policy(run, accept_changes=True).spec.action_dim == 2


def test_a_model_deep_in_kwargs_is_a_source(tmp_path):
    (tmp_path / "arm.xml").write_text("<mujoco/>")
    assert list(named_sources([{"robots": [{"model": "arm.xml"}]}], tmp_path)) == ["arm.xml"]


def test_a_project_on_another_drive_is_named_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("os.path.relpath", lambda *_: ntpath.relpath("C:\\a", "D:\\b"))
    assert way_to(tmp_path / "a", tmp_path / "b") == (tmp_path / "a").as_posix()


def test_every_servo_tick_survives_the_way_to_unit_actions_and_back():
    from dail.core.specs import Spec

    spec = Spec((1,), 0, np.array([0], np.int32), np.array([4095], np.int32), 1)
    ticks = np.arange(4096, dtype=np.int32)[:, None]
    np.testing.assert_array_equal(spec.to_env_actions(spec.from_env_actions(ticks)), ticks)
