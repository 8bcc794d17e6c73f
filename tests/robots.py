"""Small robots written as a user would write them, with nothing imported from dail."""

import gymnasium as gym
import numpy as np

CONTACT = 0.05
STEPS = {"Gantry": 0, "Scara": 0}


def box(size):
    return gym.spaces.Box(-np.inf, np.inf, (size,), np.float64)


def goal_space(observation, goal=2):
    return gym.spaces.Dict(
        observation=box(observation), achieved_goal=box(goal), desired_goal=box(goal)
    )


class Gantry(gym.Env):
    """A point that pushes a disc. Observation: disc, velocity, tip."""

    def __init__(self, garbage=False):
        self.garbage = np.random.default_rng() if garbage else None
        self.action_space = gym.spaces.Box(-1, 1, (2,), np.float32)
        self.observation_space = goal_space(6)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        first, second = self.np_random.uniform(-np.pi, np.pi, 2)
        self.disc = self.np_random.uniform(-0.08, 0.08, 2)
        self.tip = self.disc + 0.1 * np.array([np.cos(first), np.sin(first)])
        self.goal = self.disc + 0.08 * np.array([np.cos(second), np.sin(second)])
        self.velocity = np.zeros(2)
        return self.observe(), {}

    def drive(self, action):
        return 0.02 * action

    def columns(self):
        return np.concatenate([self.disc, self.velocity, self.tip])

    def observe(self):
        return {
            "observation": self.columns(),
            "achieved_goal": self.disc.copy(),
            "desired_goal": self.goal.copy(),
        }

    def step(self, action):
        assert self.action_space.contains(action), action
        STEPS[type(self).__name__] += 1
        self.velocity = self.drive(action)
        self.tip = self.tip + self.velocity
        gap = np.linalg.norm(self.disc - self.tip)
        if gap < CONTACT:
            self.disc = self.tip + (self.disc - self.tip) * CONTACT / gap
        reward = self.compute_reward(self.disc, self.goal, {})
        success = reward == 0
        if self.garbage:
            reward, success = self.garbage.choice([np.nan, 1e9, -3]), self.garbage.random() < 0.5
        return self.observe(), reward, False, False, {"is_success": success}

    def compute_reward(self, achieved, desired, info):
        return (np.linalg.norm(achieved - desired, axis=-1) < 0.025) - 1.0


class Scara(Gantry):
    """Skewed, lagging controls in units of its own. Observation: velocity in mm, tip, disc."""

    def __init__(self, garbage=False):
        super().__init__(garbage)
        self.action_space = gym.spaces.Box(
            np.array([0.0, -3]), np.array([1.0, 5]), dtype=np.float64
        )

    def drive(self, action):
        unit = (action - [0.5, 1]) / [0.5, 4]
        return 0.4 * self.velocity + 0.6 * np.array([[0.01, -0.025], [-0.025, -0.005]]) @ unit

    def columns(self):
        return np.concatenate([1000 * self.velocity, self.tip[::-1], self.disc])


def push(observation):
    """Gantry's expert: circle to behind the disc, then push."""
    disc, tip = observation["achieved_goal"], observation["observation"][4:6]
    away = observation["desired_goal"] - disc
    if np.linalg.norm(away) < 0.01:
        return np.zeros(2)
    bearing = np.arctan2(*(tip - disc)[::-1])
    turn = (np.arctan2(*-away[::-1]) - bearing + np.pi) % (2 * np.pi) - np.pi
    radius = np.interp(abs(turn), [0.1, 0.5], [CONTACT - 0.008, CONTACT + 0.015])
    angle = bearing + np.clip(turn, -0.3, 0.3)
    return np.clip((disc + radius * np.array([np.cos(angle), np.sin(angle)]) - tip) / 0.02, -1, 1)


class Point(gym.Env):
    """Reaching, with a switch for each way in which users' environments differ."""

    def __init__(
        self,
        key="is_success",
        shift=0.0,
        terminates=False,
        goal_size=2,
        bounded=True,
        nan=False,
        solved_share=0.0,
        dies=False,
    ):
        self.key, self.shift, self.terminates, self.nan = key, shift, terminates, nan
        self.solved_share, self.dies = solved_share, dies
        bound = 1 if bounded else np.inf
        self.action_space = gym.spaces.Box(-bound, bound, (2,), np.float64)
        self.observation_space = gym.spaces.Dict(
            [("desired_goal", box(goal_size)), ("observation", box(2)), ("achieved_goal", box(2))]
        )
        self.position = np.zeros(2)  # one array, changed in place

    def observe(self):
        return {
            "desired_goal": self.goal,
            "achieved_goal": self.position,
            "observation": self.position,
        }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position[:], self.goal = self.np_random.uniform(-1, 1, (2, 2))
        if self.np_random.random() < self.solved_share:
            self.goal = self.position.copy()
        return self.observe(), {}

    def step(self, action):
        if self.dies:
            import os

            os._exit(3)
        self.position += 0.2 * action + (np.nan if self.nan else 0)
        success = bool(np.linalg.norm(self.position - self.goal) < 0.15)
        reward = self.compute_reward(self.position, self.goal, {})
        return self.observe(), reward, success and self.terminates, False, {self.key: success}

    def compute_reward(self, a, b, c):
        return (np.linalg.norm(a - b, axis=-1) < 0.15) - 1.0 + self.shift

    def compute_terminated(self, a, b, c):
        return self.terminates and bool(np.linalg.norm(a - b) < 0.15)


class FilmedPoint(Point):
    """Its picture is as bright as its first coordinate is large."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}

    def __init__(self, render_mode=None):
        super().__init__()
        self.render_mode = render_mode

    def render(self):
        return np.full((48, 48, 3), 128 + 100 * self.position[0], np.uint8)


def reach(observation):
    """Point's expert."""
    return np.clip(3 * (observation["desired_goal"] - observation["achieved_goal"]), -1, 1)


class Bandit(gym.Env):
    """One step: answer with the sign of the first observation."""

    observation_space = gym.spaces.Box(-1, 1, (3,), np.float32)
    action_space = gym.spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = self.np_random.uniform(-1, 1, 3).astype(np.float32)
        return self.cue, {}

    def step(self, action):
        return self.cue, float(action[0] * np.sign(self.cue[0])), True, False, {}


class Lamp(gym.Env):
    """One step: say which half of the picture is lit."""

    observation_space = gym.spaces.Box(0, 255, (1, 36, 36), np.uint8)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.picture = self.np_random.integers(2), np.zeros((1, 36, 36), np.uint8)
        self.picture[:, 18 * self.side : 18 * self.side + 18] = 255
        return self.picture, {}

    def step(self, action):
        return self.picture, float(action == self.side), True, False, {}


for kind, horizon in (
    (Gantry, 50),
    (Scara, 60),
    (Point, 20),
    (FilmedPoint, 20),
    (Bandit, 1),
    (Lamp, 1),
):
    gym.register(
        f"{kind.__name__}-v0", entry_point=f"robots:{kind.__name__}", max_episode_steps=horizon
    )
gym.register("Endless-v0", entry_point="robots:Point")
