import gymnasium as gym
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from dail.controllers.behaviours import Play
from dail.envs.making import Recipe
from dail.robots.gymnasium import GymnasiumRobot
from dail.robots.planar import PlanarRobot
from dail.sampling.rollout import rollout

NAMES = ["Reach", "ReachWall", "ReachCorner", "Push", "PushWall", "Write", "ReachPixels"]


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize("name", [*NAMES, "PandaPush", "PandaPickAndPlace"])
def test_passes_gymnasiums_checker(name):
    env = gym.make(f"dail/{name}-v0").unwrapped
    check_env(env, skip_render_check=True)
    assert env.observation_space.contains(env.reset(seed=0)[0])


@pytest.mark.parametrize("links", [1, 2, 5])
def test_the_observed_tip_is_where_mujoco_has_it(links):
    env = gym.make("dail/Reach-v0", links=links, base_degrees=70).unwrapped
    observation, _ = env.reset(seed=1)
    env.pose()
    np.testing.assert_allclose(observation["achieved_goal"], env.data.geom_xpos[-1, :2], atol=1e-9)


def test_batched_stepping_equals_single_stepping():
    recipe = Recipe("dail/Push-v0", {"links": 3})
    batched = recipe.robot(8)
    single = GymnasiumRobot(recipe.name, recipe.make(), batched.spec, 8, recipe.make)
    assert isinstance(batched, PlanarRobot)
    for one, other in zip(
        *(rollout(b, Play(3), range(8), 60) for b in (batched, single)), strict=True
    ):
        np.testing.assert_array_equal(one.states, other.states)


def test_the_vector_environment_resets_after_its_time_limit():
    envs = gym.make_vec("dail/Reach-v0", 3)
    first, _ = envs.reset(seed=0)
    truncated = [envs.step(np.zeros((3, 2)))[3].all() for _ in range(50)]
    assert truncated == [False] * 49 + [True]
    assert not np.allclose(envs.step(np.zeros((3, 2)))[0]["desired_goal"], first["desired_goal"])


@pytest.mark.parametrize(("order", "success"), [(range(7), True), ([0, 1, 3, 2, 4, 5, 6], False)])
def test_writing_needs_every_waypoint_in_order(order, success):
    env = gym.make("dail/Write-v0").unwrapped
    env.reset(seed=0)
    for index in order:
        info = env.task._judge(env.task.markers()[index][None])
    assert info["is_success"][0] == success


def test_the_camera_sees_what_single_rays_see():
    env = gym.make("dail/ReachPixels-v0", camera_degrees=120).unwrapped
    image, hit = env.reset(seed=0)[0]["observation"], np.zeros(1, np.int32)
    for pixel, ray in zip(image.reshape(-1, 3), env._rays.reshape(-1, 3), strict=True):
        mujoco.mj_ray(env.model, env.data, env.data.cam_xpos[0], ray, None, 1, -1, hit)
        assert (pixel == env._colours[hit[0]]).all()
