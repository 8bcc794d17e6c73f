from pathlib import Path

import numpy as np
import pytest
from examples import EXPERT, write_scenario

from dail.scenarios.domains import open_domains
from dail.scenarios.file import load_scenario

GANTRY = (Path(__file__).parents[2] / "docs" / "tutorial" / "gantry.xml").read_text()
LEARNER = (
    '[learner]\nmjcf = "robot.xml"\neffector = "fingertip"\nobjects = ["puck"]\njoints = "y"\n'
)


def scenario(folder, model=GANTRY, learner=LEARNER):
    (folder / "robot.xml").write_text(model)
    return write_scenario(folder, EXPERT + learner)


def test_names_become_columns(tmp_path):
    with open_domains(load_scenario(scenario(tmp_path))) as (_, learner):
        state, data = learner.live.batch.reset([3]), learner.live.batch.env.unwrapped.data
        np.testing.assert_allclose(
            learner.layout.position(state)[0], data.site("fingertip").xpos[:2], 1e-6
        )
        np.testing.assert_allclose(
            learner.layout.objects(state)[0], data.body("puck").xpos[:2], 1e-6
        )
        np.testing.assert_allclose(
            state[0, learner.layout.joint_columns], data.joint("y").qpos, 1e-6
        )
        np.testing.assert_allclose(learner.spec.action_high, [0.8, 0.8])


@pytest.mark.parametrize(
    ("model", "learner", "cause"),
    [
        (GANTRY, LEARNER.replace("fingertip", "fingertop"), "did you mean 'fingertip'"),
        (GANTRY, LEARNER.replace("puck", "cube"), "valid: world, carriage, puck"),
        (GANTRY, LEARNER.replace("robot.xml", "absent.xml"), "cannot load"),
        (GANTRY, LEARNER + 'env = "robots:Scara-v0"', "both env and mjcf"),
        (GANTRY[:300], LEARNER, "cannot load"),
        (GANTRY.replace(' ctrlrange="-.8 .8"', ""), LEARNER, "ctrlrange"),
    ],
    ids=range(6),
)
def test_mistakes(refusal, tmp_path, model, learner, cause):
    assert cause in refusal("check", scenario(tmp_path, model, learner))
