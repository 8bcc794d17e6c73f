"""A peg in a plane goes into a socket that is placed and turned at random. There is no gripper.

`Hand-v0` holds the peg in a compliant Cartesian hand, and `Arm-v0` on three stiff hinges.
"""

from pathlib import Path

import gymnasium as gym
import mujoco
import numpy as np
import pandas as pd

PEG = '<geom type="box" pos="-.03 0 0" size=".03 .008 .01" friction=".4"/><site name="tip"/>'
HAND = f"""<body pos=".3 0 0"><joint type="slide" axis="1 0 0" damping="20" armature=".5"/>
<joint type="slide" axis="0 1 0" damping="20" armature=".5"/>
<joint damping=".2" armature=".005"/>{PEG}</body>"""
LINK = (
    '<joint damping="8" armature=".1"/><inertial pos=".1 0 0" mass=".5" diaginertia=".01 .01 .01"/>'
)
ARM = f"""<body>{LINK}<body pos=".3 0 0">{LINK}<body pos=".25 0 0">{LINK}
<body pos=".08 0 0">{PEG}</body></body></body></body>"""
SCENE = """<mujoco><option gravity="0 0 0" integrator="implicitfast"/><worldbody>{robot}
<body mocap="true"><geom type="box" pos="{half} {side} 0" size="{half} .02 .02" friction=".4"/>
<geom type="box" pos="{half} -{side} 0" size="{half} .02 .02" friction=".4"/>
<geom type="box" pos="{back} 0 0" size=".01 .05 .02"/></body></worldbody></mujoco>"""
TREMOR, SENSOR_NOISE = 0.15, [0.0005, 0.0005, 0.005] * 2  # of a full action; metres and radians


class Insertion(gym.Env):
    """It observes the peg's tip and the socket's mouth, as x, y and angle, and then its joints."""

    action_space = gym.spaces.Box(-1, 1, (3,), np.float32)
    observation_space = gym.spaces.Box(-np.inf, np.inf, (9,), np.float64)
    dt = 0.04

    def __init__(self, arm=False, depth=0.04, clearance=0.0015, turn=0.8):
        sizes = {"half": depth / 2, "side": 0.028 + clearance, "back": depth + 0.01}
        self.model = mujoco.MjModel.from_xml_string(
            SCENE.format(robot=ARM if arm else HAND, **sizes)
        )
        self.data = mujoco.MjData(self.model)
        self.start = [-1.36, 2.33, -0.97] if arm else [0, 0, 0]
        self.speeds = np.array([1.0, 1.0, 1.5] if arm else [0.2, 0.2, 1.5])
        self.depth, self.turn = depth, turn

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos = self.start
        *place, angle = self.np_random.uniform([0.42, -0.1, -self.turn], [0.5, 0.1, self.turn])
        self.socket = np.array([*place, angle])
        self.data.mocap_pos[0, :2] = place
        self.data.mocap_quat[0] = np.cos(angle / 2), 0, 0, np.sin(angle / 2)
        return self._observe(), {}

    def step(self, action):
        self.data.qfrc_applied = self.model.dof_damping * self.speeds * np.clip(action, -1, 1)
        mujoco.mj_step(self.model, self.data, round(self.dt / self.model.opt.timestep))
        seen = self._observe()
        along, across, _ = in_socket(seen)
        success = bool(along > 0.85 * self.depth and abs(across) < 0.01)
        return seen, float(success), False, False, {"success": success}

    def _observe(self):
        mujoco.mj_kinematics(self.model, self.data)
        tip = self.data.site("tip")
        angle = np.arctan2(tip.xmat[3], tip.xmat[0])
        return np.r_[tip.xpos[:2], angle, self.socket, self.data.qpos]


def in_socket(seen):
    """The peg's pose in the socket's frame."""
    place = complex(*(seen[:2] - seen[3:5])) * np.exp(-1j * seen[5])
    return place.real, place.imag, seen[2] - seen[5]


def insert(seen, depth):
    """A script that lines the peg up before the mouth, and pushes it in."""
    along, across, angle = in_socket(seen)
    is_lined_up = along > 0.003 or (abs(across) < 0.003 and abs(angle) < 0.06)
    way = complex((depth if is_lined_up else -0.03) - along, -3 * across) * np.exp(1j * seen[5])
    return np.r_[np.array([way.real, way.imag]) / max(abs(way), 0.06) * 0.7, -4 * angle]


def record(path: Path, seed: int, bad: str | None, **kwargs) -> None:
    """Ten episodes of the script, with a tremor, pauses and sensor noise, and with no reward.

    If `bad` is "idle" or "failed", three are that: the second sort aims beside the socket.
    """
    env, rng, takes = Insertion(**kwargs), np.random.default_rng(seed), []
    while len(takes) < 10:
        kind = bad if len(takes) < 3 else None
        seen = [env.reset(seed=int(rng.integers(2**31)))[0]]
        astray = np.r_[0, 0, 0, rng.choice([-1, 1], 2) * 0.06, 0, 0, 0, 0] * (kind == "failed")
        tremor, pause = np.zeros(3), 0
        for _ in range(130):
            pause = pause - 1 if pause else rng.integers(4, 16) * (rng.random() < 0.03)
            tremor = 0.7 * tremor + 0.7 * TREMOR * rng.standard_normal(3)
            action = insert(seen[-1] + astray, env.depth) * (not pause) + tremor
            after, *_, info = env.step(action * (kind != "idle"))
            seen.append(after)
        if info["success"] == (kind is None):
            noisy = np.array(seen)[:, :6] + rng.normal(0, SENSOR_NOISE, (len(seen), 6))
            takes.append(pd.DataFrame(noisy).add_prefix("observation_").assign(episode=len(takes)))
    pd.concat(takes).assign(action_0=lambda rows: rows.index % 2).to_csv(path, index=False)


gym.register("Hand-v0", entry_point=Insertion, max_episode_steps=130)
gym.register("Arm-v0", entry_point=Insertion, max_episode_steps=200, kwargs={"arm": True})
