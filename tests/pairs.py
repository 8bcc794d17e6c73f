"""Two hands that pass a block between them, as points or on two six-jointed arms."""

import gymnasium as gym
import numpy as np

from dail.geometry.chain import Chain

WIDTH, REACH, TOUCH = 0.04, 0.035, 0.025
HOMES = np.array([[0.0, -0.2, 0.15], [0.0, 0.2, 0.15]])
SIDES = np.array([[-0.02, 0, 0], [0.02, 0, 0]])  # where each hand holds the block
MEETING = np.array([0, 0, 0.15])
KEYS = """
effector = ["left", "right"]
gripper = ["gaps[0]", "gaps[1]"]
objects = ["block"]
goal = "goal"
success = "any_step"
"""


def box(size, bound=np.inf):
    return gym.spaces.Box(-bound * np.ones(size, "f"), bound * np.ones(size, "f"))


class Points(gym.Env):
    """Actions, for each hand: its step and its fingers'. A block that nobody holds falls."""

    action_space = box(8, 1)
    observation_space = gym.spaces.Dict(
        left=box(3), right=box(3), gaps=box(2), block=box(3), goal=box(3)
    )
    nearest = np.inf  # that the hands of any copy have been

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hands, self.gaps = HOMES.copy(), np.full(2, 0.08)
        self.block, self.goal = HOMES * [1, 1, 0] + self.np_random.uniform(
            [-0.06, -0.06, 0.02], [0.06, 0.06, 0.02], (2, 3)
        )
        self.goal[2] = 0.1
        return self.observe(), {}

    def observe(self):
        seen = {"left": self.hands[0], "right": self.hands[1], "gaps": self.gaps}
        return {k: v.copy() for k, v in (seen | {"block": self.block, "goal": self.goal}).items()}

    def step(self, action):
        action = np.reshape(action, (2, 4))
        return self.moved(self.hands + 0.015 * action[:, :3], self.gaps + 0.012 * action[:, 3])

    def moved(self, hands, gaps):
        around = (np.linalg.norm(self.hands - self.block, axis=1) < REACH) & (self.gaps >= WIDTH)
        holds = around & (gaps < WIDTH)
        self.gaps = np.clip(gaps, WIDTH * around, 0.08)
        if holds.any():
            self.block = self.block + (hands - self.hands)[holds].mean(axis=0)
        else:
            self.block[2] = max(self.block[2] - 0.03, 0.02)
        self.hands = hands
        apart = np.linalg.norm(hands[0] - hands[1])
        Points.nearest = min(Points.nearest, apart)
        success = np.linalg.norm(self.block - self.goal) < 0.03 and holds[1]
        return (
            self.observe(),
            float(success),
            False,
            False,
            {"success": success, "arms_touch": apart < TOUCH},
        )


class Knocked(Points):
    """In about a third of its episodes, the block slides aside before it is grasped."""

    def reset(self, *, seed=None, options=None):
        first = super().reset(seed=seed)
        self.slides = 3 * (self.np_random.random() < 0.35)
        return first

    def step(self, action):
        self.block = self.block + [0.03 * (self.slides > 0), 0, 0]
        self.slides -= 1
        return super().step(action)


def arm(home):
    """Its base is 0.4 behind its hand, which points down."""
    axes = np.eye(3)[[2, 1, 1, 1, 0, 2]]
    places = home + np.array([[-0.4, 0, 0]] * 2 + [[-0.25, 0, 0.35]] + [[0, 0, 0.15]] * 3)
    twists, pose = np.zeros((6, 4, 4)), np.eye(4)
    twists[:, :3, :3] = np.cross(np.eye(3), axes[:, None])
    twists[:, :3, 3] = -np.cross(axes, places)
    pose[:3, 3] = home
    return Chain(np.zeros(6), np.ones(6), twists, pose)


class Arms(Points):
    """Each arm's six joint speeds and its fingers', in this `order`. The second arm is slower.

    With `targets`, the joints take positions in radians, which they follow with a lag.
    """

    fastest = 0.0  # of any joint, in radians a step
    chains = tuple(map(arm, HOMES))
    START = np.array([0.3, -0.5, 0.8, 0.4, -0.2, 0.6])
    observation_space = gym.spaces.Dict(
        {**Points.observation_space, "q0": box(6), "q1": box(6), "turns": box(18)}
    )

    def __init__(self, order=tuple(range(14)), targets=False):
        self.order, self.targets = list(order), targets
        self.action_space = box(14, np.tile([3.0] * 6 + [1], 2) if targets else 1)

    def reset(self, *, seed=None, options=None):
        self.joints = np.zeros((2, 6))
        return super().reset(seed=seed)

    def poses(self):
        return np.array(
            [chain(q[None])[0][0] for chain, q in zip(self.chains, self.joints, strict=True)]
        )

    def observe(self):
        joints = dict(zip(("q0", "q1"), self.joints + self.START, strict=True))
        return super().observe() | joints | {"turns": self.poses()[:, :3, :3].ravel()}

    def step(self, action):
        action = np.reshape(action[self.order], (2, 7))
        change = [[0.05], [0.025]] * action[:, :6]
        if self.targets:
            change = 0.6 * (action[:, :6] - self.START - self.joints)
        Arms.fastest = max(Arms.fastest, np.abs(change).max())
        self.joints = self.joints + change
        return self.moved(self.poses()[:, :3, 3], self.gaps + 0.012 * action[:, 6])


def hand_over(seen):
    """The first hand lets go only once the second holds the block."""
    hands, block = np.array([seen["left"], seen["right"]]), seen["block"]
    near = np.linalg.norm(hands - block - SIDES, axis=1) < 0.01
    holds = near & (seen["gaps"] < WIDTH + 0.004)
    if holds[1]:
        has_let_go = seen["gaps"][0] > 0.06
        ways, grips = (
            [has_let_go * (HOMES[0] - hands[0]), has_let_go * (seen["goal"] - block)],
            [1, -1],
        )
    elif holds[0]:
        is_there = np.linalg.norm(MEETING - block) < 0.02
        ways = [
            MEETING - block,
            (block + SIDES[1] if is_there else MEETING + [0.04, 0.08, 0]) - hands[1],
        ]
        grips = [-1, 1 - 2 * near[1]]
    else:
        ways, grips = [block + SIDES[0] - hands[0], HOMES[1] - hands[1]], [1 - 2 * near[0], 1]
    return np.c_[np.clip(40 * np.array(ways), -1, 1), grips].ravel()


gym.register("Points-v0", entry_point="pairs:Points", max_episode_steps=150)
gym.register("Arms-v0", entry_point="pairs:Arms", max_episode_steps=300)
gym.register("Knocked-v0", entry_point="pairs:Knocked", max_episode_steps=150)
