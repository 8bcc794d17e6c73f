"""The planar tasks behind Gymnasium's single and vector interfaces."""

from typing import Any

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.vector.utils import batch_space

from dail.envs.builtin.arm import Arm
from dail.envs.builtin.arm_tasks import TASKS, Observations
from dail.envs.builtin.goal_env import MujocoGoalEnv, goal_space


class PlanarEnv(MujocoGoalEnv):
    """One planar arm on one task. The other keyword arguments are `Arm`'s fields."""

    camera = "top"

    def __init__(
        self, task: str, goals: str = "anywhere", render_mode: str | None = None, **arm: Any
    ) -> None:
        super().__init__(render_mode)
        self.task = TASKS[task](Arm(**arm), goals)
        self.model, self.data = self.task.physics.model, mujoco.MjData(self.task.physics.model)
        self.action_space = gym.spaces.Box(-1, 1, (self.task.arm.links,), np.float32)
        self.observation_space = goal_space(_first(self.task.reset([np.random.default_rng(0)])))

    @property
    def dt(self) -> float:
        """Seconds in a step."""
        return self.task.arm.control_period

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Draw a start pose and a goal."""
        super().reset(seed=seed)
        return _first(self.task.reset([self.np_random])), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """Drive each joint by its column of `action`, in [-1, 1], for one control period."""
        observations, rewards, info = self.task.step(np.asarray(action)[None])
        return _first(observations), float(rewards[0]), False, False, _first(info)

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any) -> np.ndarray:
        """The task's reward. Takes batches."""
        return self.task.reward(achieved_goal, desired_goal, info)

    def inverse_kinematics(self, step: np.ndarray, opening: float) -> np.ndarray:
        """The action that moves the tip by `step` metres."""
        return self.task.physics.inverse_kinematics(self.task.state, step[None])[0]

    def pose(self) -> None:
        """Put `data` in the task's present pose."""
        self.data.qpos = self.task.physics.split(self.task.state)[0][0]
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)

    def draw(self, size: int) -> np.ndarray:
        """A picture from above, with the goals marked."""
        self.pose()
        self.data.site_xpos[:] = np.pad(self.task.markers(), [(0, 0), (0, 1)]) - [0, 0, 0.025]
        return super().draw(size)


class PlanarVectorEnv(gym.vector.VectorEnv):
    """`num_envs` arms in one MuJoCo call. All reset together, on the step after the time limit."""

    metadata = {"autoreset_mode": gym.vector.AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int, max_episode_steps: int, **settings: Any) -> None:
        single = PlanarEnv(**settings)
        self.task, self.num_envs, self.horizon = single.task, num_envs, max_episode_steps
        self.single_action_space = single.action_space
        self.single_observation_space = single.observation_space
        self.action_space = batch_space(single.action_space, num_envs)
        self.observation_space = batch_space(single.observation_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Start every arm's episode."""
        super().reset(seed=seed)
        self.elapsed = 0
        return self.task.reset(self.np_random.spawn(self.num_envs)), {}

    def step(self, actions: np.ndarray) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict]:
        """Take [num_envs, links] actions; or reset, if the time is up."""
        never = np.zeros(self.num_envs, bool)
        if self.elapsed == self.horizon:
            return self.reset()[0], np.zeros(self.num_envs), never, never.copy(), {}
        self.elapsed += 1
        observations, rewards, info = self.task.step(np.asarray(actions))
        info |= {f"_{key}": ~never for key in info}
        return observations, rewards, never, never | (self.elapsed == self.horizon), info


def _first(batch: Observations) -> dict[str, Any]:
    return {key: value[0] for key, value in batch.items()}
