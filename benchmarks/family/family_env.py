"""`Arm-v0`: a Meta-World task on a member of the family, as a plain Gymnasium environment.

The scene, the hand, the success test and the 6.25 s of an episode are Meta-World's own.
"""

from collections import deque
from functools import cache

import gymnasium as gym
import metaworld
import mujoco
import numpy as np
from bodies import DOWN, Body
from members import member
from scipy.spatial.transform import Rotation

from dail.envs.kinematics import joint_step, turn_between, within_bounds
from dail.envs.suites.metaworld_panda import without_sawyer

_ROTOR = 1.0  # kg m², as on dail's own Sawyer, and for the same reason
_LOCKED = 1e6  # the inertia and damping of the Sawyer's joints that a shorter arm does not have
_FINGER_STEP, _FINGER_INERTIA = 0.01, 0.88  # of Meta-World's gripper
_DOWN = DOWN.as_matrix()


@cache
def benchmark(task: str, seed: int):
    return metaworld.MT1(f"{task}-v3", seed=seed)


def _scene(path: str, body: Body) -> mujoco.MjModel:
    """Meta-World finds its objects by their place in `qpos`, so the Sawyer's bodies stay."""
    spec = without_sawyer(path)
    base, flange = spec.body("right_arm_base_link"), spec.body("right_hand")

    def put(part, place, rotation):
        part.pos, part.quat = place, rotation.as_quat(scalar_first=True)

    put(base, body.base, body.facing)
    put(flange, *body.flange)
    ends = [link.place for link in body.links[1:]] + [body.flange[0]]
    for index in range(7):
        part, joint = spec.body(f"right_l{index}"), spec.joint(f"right_j{index}")
        if index < len(body.links):
            link, home = body.links[index], body.home[index]
            put(part, link.place, link.rotation * Rotation.from_rotvec(home * link.axis))
            joint.axis, joint.range, joint.ref = link.axis, link.range, home
            part.mass, part.ipos = link.mass, ends[index] / 2
            part.inertia = np.full(3, link.mass * (0.002 + ends[index] @ ends[index] / 12))
        else:
            put(part, np.zeros(3), Rotation.identity())
            joint.armature = joint.damping = _LOCKED
    return spec.compile()


class ArmEnv(gym.Env):
    """`task` on the member `arm`, in some `scenes` of the 50 that `seed` draws."""

    def __init__(self, arm: int, task: str, seed: int = 0, scenes=range(50)):
        self.arm = own = member(arm)
        drawn = benchmark(task, seed)
        kind = drawn.train_classes[f"{task}-v3"]

        def load(simulator):
            model = _scene(simulator.fullpath, own.body)
            return model, mujoco.MjData(model)

        self.task = type(kind.__name__, (kind,), {"_initialize_simulation": load})()
        self.scenes = [drawn.train_tasks[index] for index in scenes]
        self.model, self.data = self.task.model, self.task.data
        count = len(own.body.links)
        self.joints = np.array([self.model.joint(f"right_j{i}").id for i in range(count)])
        self.dofs = self.model.jnt_dofadr[self.joints]
        self.ranges = self.model.jnt_range[self.joints].T
        self.fingers = [self.model.joint(name).dofadr[0] for name in ("r_close", "l_close")]
        self.weld = np.flatnonzero(self.model.eq_obj2id == self.model.body("hand").id)
        self.dt = own.repeat * self.task.dt
        bounds = np.array([[-1.0], [1.0]]).repeat(count + 1, axis=1)
        if own.control == "radians":
            bounds[:, :count] = self.ranges
        self.action_space = gym.spaces.Box(*bounds.astype(np.float32))
        boxes = {k: gym.spaces.Box(-np.inf, np.inf, (n,), float) for k, n in own.sizes.items()}
        flat = gym.spaces.Box(-np.inf, np.inf, (sum(own.sizes.values()),), float)
        self.observation_space = flat if own.is_flat else gym.spaces.Dict(boxes)

    @property
    def angles(self) -> np.ndarray:
        return self.data.qpos[self.dofs]

    def reset(self, *, seed=None, options=None):
        """Meta-World places the hand with its weld, which then lets go."""
        super().reset(seed=seed)
        self._gears(10, 0.001)
        self.data.eq_active[self.weld], self.data.qfrc_applied[:] = True, 0
        self.task.set_task(self.scenes[self.np_random.integers(len(self.scenes))])
        scene, info = self.task.reset()
        self.data.eq_active[self.weld] = False
        self._gears(self.arm.damping, _ROTOR)
        self.rest = self.angles
        self.waiting = deque([np.append(self._command(0 * self.rest), -1)] * self.arm.delay)
        return self._observe(scene), info

    def step(self, action):
        arm = self.arm
        action = np.clip(action, self.action_space.low, self.action_space.high)
        self.waiting.append(action[arm.order] * arm.signs)
        *command, grip = self.waiting.popleft()
        start, is_solved = self.angles, False
        for _ in range(arm.repeat):
            gravity = (1 - arm.sag) * self.data.qfrc_bias[self.dofs]
            self.data.qfrc_applied[self.dofs] = self._torques(np.array(command), start) + gravity
            scene, reward, _, is_over, info = self.task.step(np.array([0, 0, 0, grip], np.float32))
            is_solved |= bool(info["success"])
        return self._observe(scene), reward, False, is_over, {"success": is_solved}

    def inverse_kinematics(self, step, opening):
        """For the `ik` baseline, which knows the true Jacobian, motors, inertia and gravity."""
        arm = self.arm
        speeds = within_bounds(self.joint_step(step) / self.dt / arm.speed) * arm.speed
        now = self.task.dt * np.diff(self.data.qvel[self.fingers])[0]
        grip = (_FINGER_INERTIA * now - opening) / ((1 - _FINGER_INERTIA) * _FINGER_STEP)
        action = np.zeros(len(arm.order))
        action[arm.order] = np.append(self._command(speeds), grip) * arm.signs
        return action

    def joint_step(self, step: np.ndarray) -> np.ndarray:
        """Damped least squares within the joints' ranges, with the hand kept upright."""
        hand = self.data.body("hand")
        known = self.model, self.data, self.joints, hand.xpos, hand.id
        return joint_step(*known, step, self.tilt(), self.rest)

    def tilt(self) -> np.ndarray:
        """The rotation vector that would set the hand upright."""
        return turn_between(self.data.body("right_hand").xmat.reshape(3, 3), _DOWN)

    def _gears(self, damping, inertia):
        self.model.dof_damping[self.dofs], self.model.dof_armature[self.dofs] = damping, inertia

    def _torques(self, command: np.ndarray, start: np.ndarray) -> np.ndarray:
        arm = self.arm
        if arm.control == "torque":
            return arm.torque * command
        if arm.control == "velocity":
            return arm.damping * arm.speed * command
        if arm.control == "shares":
            command = self.ranges.mean(axis=0) + command * np.ptp(self.ranges, axis=0) / 2
        if arm.control == "steps":
            command = start + command * arm.speed * arm.lag
        return arm.damping * np.clip((command - self.angles) / arm.lag, -arm.speed, arm.speed)

    def _command(self, speeds: np.ndarray) -> np.ndarray:
        """The inverse of `_torques`: the command under which the joints take on these `speeds`."""
        arm = self.arm
        torques = arm.damping * speeds + arm.sag * self.data.qfrc_bias[self.dofs]
        if arm.control == "torque":
            change, momentum = np.zeros((2, self.model.nv))
            change[self.dofs] = speeds - self.data.qvel[self.dofs]
            mujoco.mj_mulM(self.model, self.data, momentum, change)
            return (torques + momentum[self.dofs] / (self.dt * (2 + 2 * arm.delay))) / arm.torque
        if arm.control in ("velocity", "steps"):
            return torques / arm.damping / arm.speed
        target = self.angles + arm.lag * torques / arm.damping
        if arm.control == "radians":
            return target
        return (2 * target - self.ranges.sum(axis=0)) / np.ptp(self.ranges, axis=0)

    def _observe(self, scene: np.ndarray):
        arm = self.arm
        joints = np.array([self.angles, self.data.qvel[self.dofs]])
        joints = {"degrees": np.degrees(joints), "reversed": joints[:, ::-1]}.get(
            arm.angles, joints
        )
        flange = self.data.body("right_hand")
        wrist = {"wxyz": flange.xquat, "xyzw": np.roll(flange.xquat, -1), "matrix": flange.xmat}
        wrist["six"] = flange.xmat.reshape(3, 3).T[:2].ravel()
        if arm.rotation not in wrist:
            rotation = Rotation.from_quat(flange.xquat, scalar_first=True)
            wrist |= {"rotvec": rotation.as_rotvec(), "euler": rotation.as_euler("xyz")}
        parts = {"scene": scene, "q": joints[0], "dq": joints[1], "wrist": wrist[arm.rotation]}
        parts = {name: np.array(parts[name]) for name in arm.blocks}
        return np.concatenate(list(parts.values())) if arm.is_flat else parts


gym.register("Arm-v0", f"{__name__}:ArmEnv")
