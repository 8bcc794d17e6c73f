"""robosuite's tasks behind Gymnasium's interface, with nothing in them changed."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

from dail.core.errors import InputError
from dail.envs.kinematics import TURN_GAIN, joint_step, turn_between, within_bounds
from dail.robots.guard import ARMS_TOUCH

_PICTURE = 360  # pixels, each way
# Their object's size is drawn with the model, so each reset builds one.
_RANDOM_MODELS = ("Lift", "TwoArmHandover")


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
    """`task` on `robot` or a pair of them, with their own grippers and the shipped `controller`.

    Observations, actions and rewards are robosuite's. `options` go to `robosuite.make`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}

    def __init__(
        self,
        task: str,
        controller: str,
        robot: str | Sequence[str] = "Panda",
        render_mode: str | None = None,
        camera: str = "frontview",
        **options: Any,
    ) -> None:
        self.dt = 1 / options.get("control_freq", 20)
        robots = [robot] if isinstance(robot, str) else list(robot)
        if len(robots) > 1 and not task.startswith("TwoArm"):
            raise InputError(f"robot = {robot} must be the name of one arm, such as 'Panda'")
        with _seeded(0):
            import robosuite
            from robosuite.controllers.composite import composite_controller_factory as factory

            part = robosuite.load_part_controller_config(default_controller=controller)
            defaults = {
                "controller_configs": [
                    factory.refactor_composite_controller_config(dict(part), each, ["right"])
                    for each in robots
                ],
                "has_offscreen_renderer": False,
                "use_camera_obs": False,
                "ignore_done": True,  # the time limit is Gymnasium's
                "hard_reset": task in _RANDOM_MODELS,
            }
            self.simulator = robosuite.make(task, robots=robots, **defaults | options)
        self.render_mode, self._camera = render_mode, camera
        self._renderer: mujoco.Renderer | None = None
        low, high = self.simulator.action_spec
        self.action_space = gym.spaces.Box(low.astype("f"), high.astype("f"))
        self.observation_space = gym.spaces.Dict(
            {
                key: gym.spaces.Box(-np.inf, np.inf, value.shape, np.float64)
                for key, value in self._arrays(self.simulator.observation_spec()).items()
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
        for robot in self.simulator.robots:  # as a new model has them
            robot.gripper["right"].current_action = np.zeros(robot.gripper["right"].dof)
        with _seeded(int(self.np_random.integers(2**32))):
            return self._arrays(self.simulator.reset()), {}

    def step(self, action: np.ndarray) -> tuple[Any, float, bool, bool, dict]:
        """A twentieth of a second."""
        observation, reward, _, info = self.simulator.step(action)
        info = info | {"success": bool(self.simulator._check_success())}
        if len(self.simulator.robots) > 1:
            info[ARMS_TOUCH] = self._arms_touch()
        return self._arrays(observation), reward, False, False, info

    def _arrays(self, observation: dict[str, Any]) -> dict[str, np.ndarray]:
        """For two arms, without the keys that only join the others, and would make it wide."""
        is_pair = len(self.simulator.robots) > 1
        kept = [key for key in observation if not (is_pair and key.endswith("-state"))]
        return {key: np.array(observation[key], np.float64, ndmin=1) for key in kept}

    def _arms_touch(self) -> bool:
        roots = [
            self.model.body(each.robot_model.root_body).rootid for each in self.simulator.robots
        ]
        pairs = self.model.body_rootid[self.model.geom_bodyid[self.data.contact.geom]]
        return bool((np.sort(pairs, axis=1) == np.sort(roots, axis=None)).all(axis=1).any())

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
    """Actions, for each arm: the joints' velocities, as shares of 0.5 rad/s, and the gripper's."""

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict]:
        """Also notes the poses that `inverse_kinematics` keeps."""
        observation, info = super().reset(seed=seed, options=options)
        self._starts = [
            (observation[f"robot{index}_joint_pos"], self._hand(robot).xmat.copy())
            for index, robot in enumerate(self.simulator.robots)
        ]
        return observation, info

    def inverse_kinematics(
        self, step: np.ndarray, opening: Any, turn: np.ndarray | None = None
    ) -> np.ndarray:
        """The action that moves each hand by `step` metres, and turns it by `turn` radians."""
        actions = []
        for index, robot in enumerate(self.simulator.robots):
            hand = self._hand(robot)
            rest, upright = self._starts[index]
            own = slice(3 * index, 3 * index + 3)
            back = turn_between(hand.xmat.reshape(3, 3), upright.reshape(3, 3))
            joints = joint_step(
                self.model,
                self.data,
                np.array(robot.arm_joint_indexes),
                hand.xpos,
                self.model.site_bodyid[hand.id],
                step[own],
                back if turn is None else turn[own] / TURN_GAIN,
                rest,
            )
            most = robot.part_controllers["right"].output_max * self.simulator.control_timestep
            actions += [*within_bounds(joints / most), -np.sign(np.ravel(opening)[index])]
        return np.array(actions)

    def _hand(self, robot: Any) -> Any:
        return self.data.site(robot.eef_site_id["right"])
