"""robosuite's single-arm tasks behind Gymnasium's interface, with nothing in them changed."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dail.core.errors import InputError
from dail.envs.kinematics import TURN_GAIN, joint_step, turn_between, within_bounds

_PICTURE = 360  # pixels, each way
_RANDOM_MODELS = ("Lift",)  # its cube's size is drawn with the model, so each reset builds one


@contextmanager
def quietly() -> Iterator[None]:
    """robosuite logs at its import, and whenever it makes a robot."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(before)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """robosuite draws from NumPy's global generator, which is put back afterwards."""
    before = np.random.get_state()  # noqa: NPY002
    np.random.seed(seed)  # noqa: NPY002
    try:
        with quietly():
            yield
    finally:
        np.random.set_state(before)  # noqa: NPY002


def make(task: str, controller: str = "OSC_POSE", **options: Any) -> gym.Env:
    """A `Robosuite`. Under joint velocity control, it offers the `ik` baseline too."""
    kind = JointVelocity if controller == "JOINT_VELOCITY" else Robosuite
    return kind(task, controller, **options)


class Robosuite(gym.Env):
    """`task` on `robot`, with that robot's own gripper and the `controller`'s shipped settings.

    Observations, actions and rewards are robosuite's. `options` go to `robosuite.make`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}

    def __init__(
        self,
        task: str,
        controller: str,
        robot: str = "Panda",
        render_mode: str | None = None,
        camera: str = "frontview",
        **options: Any,
    ) -> None:
        self.dt = 1 / options.get("control_freq", 20)
        if not isinstance(robot, str):
            raise InputError(f"robot = {robot} must be the name of one arm, such as 'Panda'")
        with _seeded(0):
            import robosuite
            from robosuite.controllers.composite import composite_controller_factory as factory

            part = robosuite.load_part_controller_config(default_controller=controller)
            defaults = {
                "controller_configs": factory.refactor_composite_controller_config(
                    part, robot, ["right"]
                ),
                "has_offscreen_renderer": False,
                "use_camera_obs": False,
                "ignore_done": True,  # the time limit is Gymnasium's
                "hard_reset": task in _RANDOM_MODELS,
            }
            self.simulator = robosuite.make(task, robots=robot, **defaults | options)
        self.render_mode, self._camera = render_mode, camera
        self._renderer: mujoco.Renderer | None = None
        low, high = self.simulator.action_spec
        self.action_space = gym.spaces.Box(low.astype("f"), high.astype("f"))
        self.observation_space = gym.spaces.Dict(
            {
                key: gym.spaces.Box(-np.inf, np.inf, value.shape, np.float64)
                for key, value in _arrays(self.simulator.observation_spec()).items()
            }
        )

    @property
    def model(self) -> mujoco.MjModel:
        """MuJoCo's model, which a reset may replace."""
        return self.simulator.sim.model._model

    @property
    def data(self) -> mujoco.MjData:
        """MuJoCo's state."""
        return self.simulator.sim.data._data

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """The same seed gives the same episode, whatever came before it."""
        super().reset(seed=seed)
        if self.simulator.hard_reset:
            self._close_renderer()
        for gripper in self.simulator.robots[0].gripper.values():  # as a new model has it
            gripper.current_action = np.zeros(gripper.dof)
        with _seeded(int(self.np_random.integers(2**32))):
            return _arrays(self.simulator.reset()), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """A twentieth of a second."""
        observation, reward, _, info = self.simulator.step(action)
        success = bool(self.simulator._check_success())
        return _arrays(observation), reward, False, False, info | {"success": success}

    def render(self) -> Any:
        """A picture from the camera."""
        self._renderer = self._renderer or mujoco.Renderer(self.model, _PICTURE, _PICTURE)
        shown = mujoco.MjvOption()
        shown.geomgroup[0] = shown.sitegroup[:] = 0  # collision shapes and markers
        self._renderer.update_scene(self.data, self._camera, shown)
        return self._renderer.render()

    def close(self) -> None:
        """Free the simulator."""
        self._close_renderer()
        self.simulator.close()

    def _close_renderer(self) -> None:
        if self._renderer:
            self._renderer.close()
        self._renderer = None


class JointVelocity(Robosuite):
    """Actions: the joints' velocities, as shares of 0.5 rad/s, and then the gripper's."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Also notes the pose that `inverse_kinematics` keeps."""
        observation, info = super().reset(seed=seed, options=options)
        self._rest, self._upright = observation["robot0_joint_pos"], self._hand().xmat.copy()
        return observation, info

    def inverse_kinematics(
        self, step: np.ndarray, opening: float, turn: np.ndarray | None = None
    ) -> np.ndarray:
        """The action that moves the hand by `step` metres, and turns it by `turn` radians."""
        robot, hand = self.simulator.robots[0], self._hand()
        back = turn_between(hand.xmat.reshape(3, 3), self._upright.reshape(3, 3))
        joints = joint_step(
            self.model,
            self.data,
            np.array(robot.arm_joint_indexes),
            hand.xpos,
            self.model.site_bodyid[hand.id],
            step,
            back if turn is None else turn / TURN_GAIN,
            self._rest,
        )
        most = robot.part_controllers["right"].output_max * self.simulator.control_timestep
        return np.append(within_bounds(joints / most), -np.sign(opening))

    def _hand(self) -> Any:
        return self.data.site(self.simulator.robots[0].eef_site_id["right"])


def _arrays(observation: dict[str, Any]) -> dict[str, np.ndarray]:
    return {key: np.array(value, np.float64, ndmin=1) for key, value in observation.items()}
