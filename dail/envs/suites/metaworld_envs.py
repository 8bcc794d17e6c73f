"""Meta-World's environments, as they ship or with an arm under joint velocity control."""

from functools import cache
from typing import Any

import gymnasium as gym
import metaworld
import mujoco
import numpy as np
from metaworld.wrappers import RandomTaskSelectWrapper

from dail.envs.kinematics import joint_step, rotation_vector, within_bounds
from dail.envs.suites.metaworld import ARMS, VERSION
from dail.envs.suites.metaworld_panda import with_panda

_TOP_SPEED = 2.0  # rad/s, about that of both real arms
_SERVO_GAIN = 200.0  # N m s/rad
# kg m². MuJoCo solves contacts as if damping were explicit, so with lighter joints than the gain
# times the time step, friction comes out wrong and objects slip from the hand.
_ROTOR_INERTIA = 1.0
_FINGER_STEP = 0.01  # metres by which a full action changes the opening in a step
_FINGER_INERTIA = 0.88  # the share of their last step that the fingers keep
_DOWNWARDS = np.array([1, 0, -1, 0]) / np.sqrt(2)  # undoes the hand's orientation under the weld


@cache
def _benchmark(task: str, seed: int) -> Any:
    """Drawing a task's 50 scenes takes seconds, so its copies share them."""
    return metaworld.MT1(task + VERSION, seed=seed)


def make(
    task: str, arm: str | None = None, seed: int = 0, render_mode: str | None = None
) -> gym.Env:
    """`task` with the 50 scenes that `seed` draws, as `Meta-World/MT1` has it, or on an `arm`."""
    if arm not in (None, *ARMS):
        raise ValueError(f"arm must be {' or '.join(ARMS)}")
    benchmark = _benchmark(task, seed)
    kind = benchmark.train_classes[task + VERSION]
    simulator = (with_panda(kind) if arm == "panda" else kind)(
        render_mode=render_mode, camera_name="corner4"
    )
    env = RandomTaskSelectWrapper(simulator, benchmark.train_tasks)
    return JointControl(env) if arm else Upright(env)


class Upright(gym.Wrapper):
    """Meta-World's corner cameras hang upside down; this turns their pictures back."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 80}

    def render(self) -> Any:
        """A picture, right way up."""
        return np.asarray(self.env.render())[::-1, ::-1]


class JointControl(Upright):
    """The weld that drags the hand is off after each reset, and seven joints take velocities.

    Actions: the joints' velocities as shares of 2 rad/s, then Meta-World's own gripper action.
    Observation: `observation` is Meta-World's own, `joints` the seven angles, and `hand_rotation`
    the rotation vector by which the hand is turned from pointing down, in radians.
    """

    def __init__(self, env: gym.Env) -> None:
        super().__init__(env)
        simulator: Any = env.unwrapped
        self.model, self.data = model, _ = simulator.model, simulator.data
        self._joints = np.array([model.joint(f"right_j{index}").id for index in range(7)])
        self._dofs = model.jnt_dofadr[self._joints]
        self._fingers = [model.joint(name).dofadr[0] for name in ("r_close", "l_close")]
        self._own = model.dof_damping[self._dofs], model.dof_armature[self._dofs]
        self._weld = np.flatnonzero(model.eq_obj2id == model.body("hand").id)
        self._period = simulator.dt
        sizes = {"observation": 39, "joints": 7, "hand_rotation": 3}
        self.action_space = gym.spaces.Box(-1, 1, (8,), np.float32)
        self.observation_space = gym.spaces.Dict(
            {
                key: gym.spaces.Box(-np.inf, np.inf, (size,), np.float64)
                for key, size in sizes.items()
            }
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Let Meta-World place the hand with its weld, and then let go of it."""
        self._drive(*self._own)
        self.data.eq_active[self._weld], self.data.qfrc_applied[:] = True, 0
        observation, info = self.env.reset(seed=seed, options=options)
        self.data.eq_active[self._weld] = False
        self._drive(_SERVO_GAIN, _ROTOR_INERTIA)
        self._rest = self._angles()
        return self._observe(observation), info

    def step(self, action: np.ndarray) -> tuple[Any, Any, bool, bool, dict]:
        """A velocity servo with gravity compensation."""
        action = np.clip(action, -1, 1)
        torques = _SERVO_GAIN * _TOP_SPEED * action[:7] + self.data.qfrc_bias[self._dofs]
        self.data.qfrc_applied[self._dofs] = torques
        observation, *rest = self.env.step(np.array([0, 0, 0, action[7]], np.float32))
        return self._observe(observation), *rest  # type: ignore[return-value]

    def inverse_kinematics(self, step: np.ndarray, opening: float) -> np.ndarray:
        """The action that moves the upright hand by `step` and the fingers by `opening` metres."""
        hand = self.data.body("hand")
        joints = joint_step(
            self.model, self.data, self._joints, hand.xpos, hand.id, step, -self._turn(), self._rest
        )
        now = self._period * np.diff(self.data.qvel[self._fingers])[0]
        grip = (_FINGER_INERTIA * now - opening) / ((1 - _FINGER_INERTIA) * _FINGER_STEP)
        return np.append(within_bounds(joints / (_TOP_SPEED * self._period)), grip)

    def _drive(self, damping: Any, armature: Any) -> None:
        self.model.dof_damping[self._dofs], self.model.dof_armature[self._dofs] = damping, armature

    def _angles(self) -> np.ndarray:
        return self.data.qpos[self.model.jnt_qposadr[self._joints]]

    def _turn(self) -> np.ndarray:
        turn = np.zeros(4)
        mujoco.mju_mulQuat(turn, self.data.body("hand").xquat, _DOWNWARDS)
        return rotation_vector(turn)

    def _observe(self, own: np.ndarray) -> dict[str, np.ndarray]:
        return {"observation": own, "joints": self._angles(), "hand_rotation": self._turn()}
