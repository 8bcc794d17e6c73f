"""The reachers of Kim et al. 2020, with the sizes, starts and rewards of their published tasks.

An observation is the joints' cosines, sines and velocities, and then the goal. It never holds the
fingertip or the box. Each environment's `demonstrate` stands in for the paper's DDPG policies.
"""

import gymnasium as gym
import mujoco
import numpy as np

REACH, FINGERTIP = 0.3, 0.01  # metres
GEAR, MOST_CONTROL = 200.0, 0.5
LIMITS = {2: [3.0], 3: [0.9, 3.0]}  # radians, of the joints after the first
BENDS = {2: [0, 1], 3: [0, 0.3, 1]}  # each joint's share when the demonstrator folds the arm
STIFFNESS, DAMPING = 49.0, 11.0  # the demonstrator's, in N m / rad and N m s / rad


def ring(first_degrees):
    """The twelve goals on four spokes: at the walls from 0 degrees, or at the corners from 45."""
    angles = np.radians(first_degrees + 90 * np.arange(4))
    spokes = np.column_stack([np.cos(angles), np.sin(angles)])
    return np.concatenate([radius * spokes for radius in (0.15, 0.2, 0.25)])


def fingertip(angles):
    """[..., 2] metres for [..., links] radians."""
    heading, links = np.cumsum(angles, axis=-1), angles.shape[-1]
    lengths = REACH / links + FINGERTIP * (np.arange(links) == links - 1)
    return np.stack([np.cos(heading) @ lengths, np.sin(heading) @ lengths], axis=-1)


def build(links, with_box):
    spec = mujoco.MjSpec()
    spec.compiler.degree = False
    spec.option.timestep, spec.option.integrator = 0.01, mujoco.mjtIntegrator.mjINT_RK4
    body, length = spec.worldbody, REACH / links
    for index, limit in enumerate([0, *LIMITS[links]]):
        body = body.add_body(pos=[length * bool(index), 0, 0])
        name = f"joint{index}"
        body.add_joint(name=name, axis=[0, 0, 1], armature=1, damping=1, range=[-limit, limit])
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CAPSULE,
            fromto=[0, 0, 0, length, 0, 0],
            size=[0.01, 0, 0],
            conaffinity=0,
        )
        spec.add_actuator(target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT).gear[0] = GEAR
    if with_box:
        box = spec.worldbody.add_body()
        for axis in np.eye(3)[:2]:
            box.add_joint(type=mujoco.mjtJoint.mjJNT_SLIDE, axis=axis)
        box.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=[0.02] * 3, mass=100, friction=[10] * 3)
    return spec.compile()


class Reach(gym.Env):
    """Reach for "walls", "corners" or "anywhere". The paper has no success test; ours is 2 cm.

    `gain` multiplies the actions, and `view_degrees` is added to every observed joint angle.
    """

    has_box, most_control = False, MOST_CONTROL

    def __init__(self, goals="walls", links=2, gain=1.0, view_degrees=0.0):
        self.goals, self.links, self.gain = goals, links, gain
        self.view = np.radians(view_degrees)
        self.model = build(links, self.has_box)
        self.data = mujoco.MjData(self.model)
        self.action_space = gym.spaces.Box(-MOST_CONTROL, MOST_CONTROL, (links,), np.float32)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (3 * links + 2,), np.float64)
        self.folds = np.linspace(3, 0, 200)[:, None] * BENDS[links]  # from the nearest reach out

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[: self.links] = self.np_random.uniform(-0.1, 0.1, self.links)
        self.begin(self.np_random)
        return self.observe(), {}

    def step(self, action):
        self.data.ctrl = np.clip(self.gain * action, -self.most_control, self.most_control)
        mujoco.mj_step(self.model, self.data, 2)
        reward, success, done = self.judge(fingertip(self.data.qpos[: self.links]), action)
        return self.observe(), reward, done, False, {"is_success": success}

    def observe(self):
        angles, speeds = self.data.qpos[: self.links] + self.view, self.data.qvel[: self.links]
        return np.concatenate([np.cos(angles), np.sin(angles), speeds, self.goal])

    def begin(self, rng):
        if self.goals != "corners":
            self.data.qpos[0] = rng.uniform(-np.pi, np.pi)
        if self.goals == "anywhere":
            self.goal = rng.uniform(0.1, REACH) / 0.15 * ring(rng.uniform(0, 360))[0]
        else:
            self.goal = rng.choice(ring(45 * (self.goals == "corners")))

    def judge(self, tip, action):
        """The reward, whether it is a success, and whether the episode is over."""
        distance = np.linalg.norm(tip - self.goal)
        return -distance - action @ action, distance < 0.02, False

    def demonstrate(self, observations):
        """[N, links] actions for [N, 3 links + 2] observations: a PD law to the `wanted` pose."""
        cos, sin, speeds = np.split(observations[:, :-2], 3, axis=1)
        angles = np.angle((cos + 1j * sin) * np.exp(-1j * self.view))
        error = self.wanted(angles, observations[:, -2:]) - angles
        error[:, 0] = np.angle(np.exp(1j * error[:, 0]))
        control = np.clip((STIFFNESS * error - DAMPING * speeds) / GEAR, -0.5, 0.5)
        return control / self.gain

    def wanted(self, angles, goals):
        """The pose that puts the fingertip on each goal."""
        radii = np.linalg.norm(fingertip(self.folds), axis=1)
        fold = np.interp(np.linalg.norm(goals, axis=1), radii, self.folds[:, -1])
        pose = fold[:, None] * BENDS[self.links]
        pose[:, 0] = np.angle((goals @ [1, 1j]) / (fingertip(pose) @ [1, 1j]))
        return pose


class Push(Reach):
    """Shove an unobserved box from (0, 0.2) to within 5 cm of (-0.2, 0), with very weak motors."""

    has_box, most_control = True, 0.002

    def begin(self, rng):
        self.data.qpos[0], self.data.qpos[-2:] = rng.uniform(0.8, 0.9), (0, 0.2)
        self.goal = np.zeros(2)

    def judge(self, tip, action):
        distance = np.linalg.norm(self.data.qpos[-2:] - [-0.2, 0])
        return 0.25 * (100 * (distance < 0.05) - distance), distance < 0.05, distance < 0.05

    def wanted(self, angles, goals):
        """Sweep on, with the arm a little bent."""
        pose = np.tile(0.3 * np.array(BENDS[self.links]), (len(angles), 1))
        pose[:, 0] = angles[:, 0] + 0.5
        return pose


class Write(Reach):
    """Pass within 7.5 cm of seven vertices in turn. The goal is the next one."""

    VERTICES = 0.05 * np.array([[2, 4], [4, 2], [2, 0], [3, 3], [3, 1], [2, -3], [4, -3]])

    def begin(self, rng):
        self.data.qpos[0] = rng.uniform(np.pi, 4)
        self.passed, self.goal = 0, self.VERTICES[0]

    def judge(self, tip, action):
        there = np.linalg.norm(tip - self.goal) < 0.075
        self.passed += there
        done = self.passed == len(self.VERTICES)
        self.goal = self.VERTICES[self.passed - done]
        return 100.0 if there else -1.0, done, done


for task, steps in ((Reach, 60), (Push, 500), (Write, 500)):
    gym.register(f"paper/{task.__name__}-v0", task, max_episode_steps=steps)
