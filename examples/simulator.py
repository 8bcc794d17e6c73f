"""I have a simulator: any Gymnasium environment can be the learner, and any function the expert.

This learner is a crane that slews, luffs and telescopes. dail is told where its hook is, and
finds its kinematics from play.
"""

from pathlib import Path

import gymnasium as gym
import numpy as np

import dail

SCENARIO = """
[expert]
env = "FetchReach-v4"
policy = "simulator:reach"

[learner]
env = "simulator:Crane-v0"
effector = "hook"
goal = "goal"
frame = { offset = [0.74, 0.75, 0.53] }
"""


def reach(observation):
    way = observation["desired_goal"] - observation["achieved_goal"]
    return [*(10 * way).clip(-1, 1), 0]


class Crane(gym.Env):
    action_space = gym.spaces.Box(-1, 1, (3,))  # the joints' speeds
    observation_space = gym.spaces.Dict(
        {key: gym.spaces.Box(-np.inf, np.inf, (3,), float) for key in ("joints", "hook", "goal")}
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.joints = np.array([0, 0, 0.6])
        self.goal = self.np_random.uniform([0.45, -0.15, -0.15], [0.75, 0.15, 0.15])
        return self.observe(), {}

    def step(self, action):
        self.joints = self.joints + [0.04, 0.04, 0.02] * action
        seen = self.observe()
        return seen, 0.0, False, False, {"success": np.linalg.norm(seen["hook"] - self.goal) < 0.02}

    def observe(self):
        slew, luff, length = self.joints
        way = [np.cos(slew) * np.cos(luff), np.sin(slew) * np.cos(luff), np.sin(luff)]
        return {"joints": self.joints, "hook": length * np.array(way), "goal": self.goal}


if __name__ == "__main__":
    out = Path("runs/example-simulator")
    out.mkdir(parents=True, exist_ok=True)
    (out / "crane.toml").write_text(SCENARIO)
    results = dail.transfer(
        out / "crane.toml", out / "run", method="direct", episodes=16, baselines=False
    )
    print("success:", results["success"]["direct"]["rate"])
else:  # the scenario imports this file
    gym.register("Crane-v0", entry_point=Crane, max_episode_steps=50)
