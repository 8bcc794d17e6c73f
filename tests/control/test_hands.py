"""Fingertips as effectors: of another hand, of fewer fingers, and in place of a gripper."""

import gymnasium as gym
import numpy as np
import pytest

import dail
from dail.config import TrainSettings
from dail.config.ddpg import DDPGSettings
from dail.envs.making import Recipe
from dail.runs.training import train_expert

TIPS = np.array([[-2, 9, 0], [0, 10, 0], [2, 9, 0], [4, 7, 0], [-5, 2, 0]]) / 100  # thumb last


class Fingers(gym.Env):
    """Each tip is sprung to where three motors put it, and a wrist motor lifts them all.

    The motors come in this `order`. A goal moves each tip by up to 2 cm.
    """

    def __init__(self, fingers=(0, 1, 2, 3, 4), size=1.0, order=None):
        self.fingers, self.homes = list(fingers), size * TIPS[list(fingers)]
        count = self.homes.size
        self.order = np.random.default_rng(order).permutation(count + 1) if order else slice(None)
        self.action_space = gym.spaces.Box(-1, 1, (count + 1,))
        keys = "observation", "achieved_goal", "desired_goal"
        self.observation_space = gym.spaces.Dict(
            {key: gym.spaces.Box(-1, 1, (count,), float) for key in keys}
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.tips = self.homes.copy()
        self.goal = self.homes + self.np_random.uniform(-0.02, 0.02, (5, 3))[self.fingers]
        return self.observe(), {}

    def observe(self):
        seen = {"observation": self.tips, "achieved_goal": self.tips, "desired_goal": self.goal}
        return {key: each.flatten() for key, each in seen.items()}

    def step(self, action):
        *motors, wrist = action[self.order]
        aim = self.homes + 0.03 * np.reshape(motors, (-1, 3)) + [0, 0, 0.01 * wrist]
        self.tips = self.tips + 0.4 * (aim - self.tips)
        success = np.linalg.norm(self.tips - self.goal) < 0.01
        return self.observe(), float(success), False, False, {"is_success": success}


def reach(seen):
    return np.r_[(seen["desired_goal"] - TIPS.ravel()) / 0.03, 0]


gym.register("Fingers-v0", entry_point=Fingers, max_episode_steps=30)


@pytest.mark.slow
@pytest.mark.long
def test_a_hand_with_no_little_finger_and_shuffled_motors_needs_no_keys(tmp_path):
    (scenario := tmp_path / "scenario.toml").write_text(
        f'[expert]\nenv = "Fingers-v0"\npolicy = "{__name__}:reach"\n'
        '[learner]\nenv = "Fingers-v0"\nkwargs = { fingers = [0, 1, 2, 4], order = 3 }\n'
    )
    results = dail.transfer(scenario, tmp_path / "run", episodes=20, baselines=False)
    assert results["success"][results["chosen"]]["rate"] >= 0.9
    assert results["learner_steps"] <= 6000


@pytest.mark.slow
def test_a_grippers_pick_becomes_a_pinch(tmp_path):
    results = dail.transfer("adroit-pick", tmp_path, episodes=8, baselines=False)
    carriers = dail.load_policy(tmp_path).controller.inner.body.fingers == 0
    assert np.flatnonzero(carriers).tolist() == list(range(8))  # six of the arm, two of the wrist
    assert results["success"]["replay"]["rate"] >= 0.75


def test_only_a_hand_gets_a_hands_ddpg_defaults_and_the_users_settings_win():
    def resolved(motors, goal_dim, **given):
        settings = DDPGSettings(**given).for_robot(motors, goal_dim)
        return settings.action_penalty, settings.lookahead

    assert resolved(4, 3) == resolved(14, 3) == (0.5, 0)  # Fetch; two arms with one object
    assert resolved(20, 15) == (0.003, 100)
    assert resolved(20, 15, action_penalty=0.5, lookahead=0) == (0.5, 0)


@pytest.mark.slow
def test_ddpg_brings_five_fingertips_to_their_goals(tmp_path):
    settings = TrainSettings(steps=5600, episodes=20, ddpg={"relabel": 0, "updates_per_step": 0.5})
    assert train_expert(Recipe("Fingers-v0"), tmp_path, settings)["success"]["expert"]["rate"] > 0.5
