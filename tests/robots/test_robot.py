import gymnasium as gym
import numpy as np
import pytest

from dail.controllers.behaviours import OpenLoop
from dail.core.errors import RunError
from dail.envs.making import Recipe
from dail.sampling.rollout import rollout


class NoFasterThan:
    def apply(self, actions, states):
        return np.clip(actions, -0.25, 0.25)


@pytest.mark.parametrize("name", ["robots:Point-v0", "dail/Reach-v0"])
def test_an_episode_holds_the_action_that_was_executed(name):
    free, limited = Recipe(name).robot(), Recipe(name).robot()
    limited.limits.append(NoFasterThan())
    (asked,) = rollout(limited, OpenLoop(np.array([[1, -0.1]] * 3, "f")), [0], 3)
    (gentle,) = rollout(free, OpenLoop(np.array([[0.25, -0.1]] * 3, "f")), [0], 3)
    np.testing.assert_array_equal(asked.actions, gentle.actions)
    np.testing.assert_array_equal(asked.states, gentle.states)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_action_that_is_no_number_never_reaches_the_environment(bad):
    recipe, sent = Recipe("robots:Point-v0"), []
    env = gym.wrappers.TransformAction(
        recipe.make(), lambda action: sent.append(action) or action, None
    )
    with pytest.raises(RunError, match="not sent to the robot"):
        rollout(recipe.robot(env=env), OpenLoop(np.array([[0.5, 0], [0.5, bad]], "f")), [0], 2)
    assert np.shape(sent) == (2, 2) and not sent[1].any()  # the good action, and then a stop
