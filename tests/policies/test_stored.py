import numpy as np

import dail
from dail.core.locations import DATA
from dail.policies.policy import Policy
from dail.runs.playback.subject import Subject

RUN = DATA / "experts" / "reach-2"


def test_another_environments_bounds_do_not_change_the_actions():
    subject = Subject.of(
        RUN, env="dail/Altered-v0", kwargs={"base": "dail/Reach-v0", "control_scale": 3}
    )
    with subject.sampler() as sampler:
        observation = sampler.robot.env.reset(seed=0)[0]
        action = Policy(sampler.spec, subject.controller)(observation)
    np.testing.assert_allclose(action, dail.load_policy(RUN)(observation), atol=1e-6)


def test_an_environment_of_another_shape_is_refused(refusal):
    assert "the policy needs 10 and 2" in refusal("evaluate", RUN, "--env", "dail/Push-v0")
