"""A three-joint arm over a table, as a user would wrap a real one."""

import gymnasium as gym
import numpy as np
from robots import box

SENT = []  # where the joints were, and where each action would take them
URDF = """<robot name="arm"><link name="base"/>{}<link name="tip"/>
<joint name="end" type="fixed"><parent link="l2"/><child link="tip"/><origin xyz=".3 0 0"/></joint>
</robot>""".format(
    "".join(
        f"""<link name="l{n}"><collision><origin xyz="{size / 2} 0 0"/>
        <geometry><box size="{size + 0.001} .01 .01"/></geometry></collision></link>
        <joint name="j{n}" type="revolute"><parent link="{parent}"/><child link="l{n}"/>
        <origin xyz="{place}"/><axis xyz="{axis}"/>
        <limit lower="-2.5" upper="2.5" effort="20" velocity="3"/></joint>"""
        for n, (parent, place, axis, size) in enumerate(
            [
                ("base", "0 0 .2", "0 0 1", 0),
                ("l0", "0 0 0", "0 1 0", 0.3),
                ("l1", ".3 0 0", "0 1 0", 0.3),
            ]
        )
    )
)


def tip(joints):
    pitches = np.cumsum(joints[1:])
    out = 0.3 * np.cos(pitches).sum()
    return np.array(
        [out * np.cos(joints[0]), out * np.sin(joints[0]), 0.2 - 0.3 * np.sin(pitches).sum()]
    )


class Arm(gym.Env):
    """Its actions are joint targets in radians, or else speeds of up to 5 rad/s."""

    dt = 0.04
    observation_space = gym.spaces.Dict(joints=box(3), tip=box(3), goal=box(3))

    def __init__(self, targets=True):
        self.targets = targets
        self.action_space = (
            gym.spaces.Box(-2.5, 2.5, (3,)) if targets else gym.spaces.Box(-1, 1, (3,))
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.joints = np.array([1.0, -0.6, 1.6])
        self.goal = tip(self.joints) + self.np_random.uniform([-0.08, -0.08, -0.04], 0.08)
        return self.observe(), {}

    def observe(self):
        return {"joints": self.joints, "tip": tip(self.joints), "goal": self.goal}

    def step(self, action):
        wanted = action if self.targets else self.joints + 0.2 * action
        SENT.append((self.joints, wanted))
        self.joints = self.joints + (0.7 if self.targets else 1) * (wanted - self.joints)
        is_there = bool(np.linalg.norm(tip(self.joints) - self.goal) < 0.03)
        return self.observe(), 0.0, False, False, {"success": is_there}


gym.register("JointArm-v0", entry_point="arms:Arm", max_episode_steps=80)
