import json

import numpy as np
import pandas as pd
import pytest
import robots
from onnx_acting import assert_exports_faithfully

import dail as package
from dail.controllers.behaviours import Acting, Play
from dail.controllers.scripted import Scripted
from dail.core.locations import DATA
from dail.envs.making import Recipe
from dail.sampling.sampler import Sampler
from examples import EXPERT, LEARNER, write_scenario

pytestmark = pytest.mark.slow


def log(path, env, count, keys):
    """A CSV of the Gantry's expert, or of another robot's play."""
    sampler = Sampler.of(Recipe(env))
    spec, tables = sampler.spec, []
    behaviour = Acting(Scripted("robots:push", ".", spec)) if "Gantry" in env else Play(2)
    for number, episode in enumerate(sampler.episodes(behaviour, count, np.random.default_rng(0))):
        parts = {key: episode.states[:-1, spec.parts[key]] for key in keys}
        parts["action"] = spec.to_env_actions(episode.actions)
        columns = {
            f"{key}_{i}": column for key, part in parts.items() for i, column in enumerate(part.T)
        }
        tables.append(pd.DataFrame({"episode": number} | columns))
    pd.concat(tables).to_csv(path, index=False)


RECORDED = (EXPERT + LEARNER).replace('policy = "robots:push"', "")
RECORDED = RECORDED.replace('env = "robots:Gantry-v0"', 'recordings = "expert.csv"')
RECORDED = RECORDED.replace('env = "robots:Scara-v0"', 'recordings = ["play.csv"]')


@pytest.mark.long
def test_two_robots_that_exist_only_as_recordings(dail, tmp_path):
    log(
        tmp_path / "expert.csv",
        "robots:Gantry-v0",
        200,
        ["observation", "achieved_goal", "desired_goal"],
    )
    log(tmp_path / "play.csv", "robots:Scara-v0", 40, ["observation"])
    before = dict(robots.STEPS)
    results = package.transfer(write_scenario(tmp_path, RECORDED), out=tmp_path / "run")
    assert before == robots.STEPS
    assert (results["chosen"], results["success"]) == ("shadow", {})
    row = dail("evaluate", tmp_path / "run", "--env", "robots:Scara-v0", "--episodes", 50, "--json")
    assert json.loads(row)["rate"] >= 0.85
    assert "path_error" not in results["diagnosis"]["methods"]["shadow"]


@pytest.mark.long
def test_an_arm_whose_torques_cannot_be_cloned_is_followed_by_its_path(dail, tmp_path):
    dail("collect", DATA / "experts" / "push-3", "--episodes", 200, "--out", tmp_path / "arm-v0")
    text = (DATA / "scenarios" / "push-embodiment.toml").read_text()
    text = text.replace('policy = "../experts/push-3"', 'recordings = "arm-v0"')
    results = package.transfer(write_scenario(tmp_path, text), tmp_path / "run", baselines=False)
    assert results["success"]["expert"]["rate"] < 0.5  # the clone of its actions, at home
    assert results["success"]["shadow"]["rate"] >= 0.85
    assert_exports_faithfully(tmp_path / "run", "shadow", Recipe("dail/Push-v0").make(), tmp_path)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (["observation"], "has no achieved_goal; say where it is"),
        (["observation", "achieved_goal", "desired_goal"], "record 300 or more"),
    ],
)
def test_recordings_that_cannot_serve(refusal, tmp_path, keys, cause):
    log(tmp_path / "expert.csv", "robots:Gantry-v0", 10, keys)
    log(tmp_path / "play.csv", "robots:Scara-v0", 2, ["observation"])
    assert cause in refusal("check", write_scenario(tmp_path, RECORDED))
