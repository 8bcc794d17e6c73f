"""Importing this package registers dail's environments with Gymnasium.

Where a class is named, its docstring lists the columns and settings.

- `dail/Reach-v0` (50 steps): the tip within 2 cm of a goal.
- `dail/ReachWall-v0`, `dail/ReachCorner-v0` (50 steps): the same, with goals on the axes or on the
  diagonals.
- `dail/ReachPixels-v0` (50 steps): corner goals from a 64 x 64 image; needs no OpenGL.
- `dail/Push-v0` (60 steps): a puck within 2.5 cm of a goal 5 to 10 cm away.
- `dail/ReachBesidePuck-v0`, `dail/PushWall-v0` (50 steps): goals for the tip, anywhere or on the
  axes, in the pushing scene.
- `dail/Write-v0` (50 steps): a letter C: seven waypoints in order, each within 2 cm, none of them
  observed but the last.
- `dail/PandaPush-v0`, `dail/PandaPickAndPlace-v0` (100 steps): Fetch's table, cube, goals and 5 cm
  threshold, for a joint-controlled Panda (`dail.envs.builtin.panda.PandaEnv`); settings `cube_mass`
  and `goals_in_air`.
- `dail/PandaReach-v0`, `dail/PandaReachWall-v0` (50 steps): FetchReach's goals, or those on the
  faces of their cube, for a Panda that observes only its joints; the reward is minus the distance.
- `dail/MetaWorld-v0` (500 steps): a Meta-World `task`, as it ships or on an `arm` under joint
  control.
- `dail/Robosuite-v0` (500 steps): a robosuite `task`, with its `robot` and `controller`.
- `dail/Altered-v0` (60 steps): any `base` environment with other controls and senses
  (`dail.envs.builtin.altered.Altered`).
- `dail/AlteredBody-v0` (1,000 steps): one of Gymnasium's MuJoCo robots, as `base`, with factors on
  its `gears` (one, or a list repeated along the motors), `mass`, `armature` and `friction`.
- `dail/ThreeLeggedCheetah-v0`, `dail/FourLinkSwimmer-v0` (1,000 steps): HalfCheetah-v5 with a
  second hind leg in the middle, and Swimmer-v5 with a fourth link.
- `dail/SpeedPattern-v0` (1,000 steps): a runner, as `base`, whose speed must follow a sine
  (`dail.envs.builtin.limbs.SpeedPattern`).
- `dail/AdroitReach-v0`, `dail/AdroitPick-v0` (50, 100 steps): Gymnasium-Robotics' Adroit hand on
  HandReach's goals; and on its arm, on Fetch's, with a cube of 0.18 kg.
- `dail/RoverMaze-v0` (1,000 steps): the Ant's `maze`, for a robot on two wheels
  (`dail.envs.builtin.rover.rover_maze`).

The planar arms observe the cosines, the sines and 0.3 times the velocities of their joints; with a
puck, also the tip, the puck and 3 · (puck - tip). `gymnasium.make_vec` steps many in one MuJoCo
call.

Their settings, with the defaults: `links` 2, `length` 0.3 m, `gear` 1 (one, or one for each joint),
`damping` 0.2, `armature` 0.02, `base_degrees` 0, `control_period` 0.04 s, `servos` false,
`velocities` true, `camera_degrees` 0, `tip_observed` true.

Without `tip_observed`, no column says where the tip is. Reaching then has zeros as its achieved
goal, and minus the distance as its reward.

The Panda's model comes from the installed Gymnasium-Robotics package. It has the real robot's 8 cm
opening and its torque limits, and holds the cube by friction alone.
"""

import gymnasium as gym

from dail.core.specs import LONGEST_EPISODE

MJCF, MJCF_ARM, DRIVER = "dail/Mjcf-v0", "dail/MjcfArm-v0", "dail/Driver-v0"
PLANAR_VECTOR = "dail.envs.builtin.planar:PlanarVectorEnv"

for _name, _horizon, _task, _goals in (
    ("Reach", 50, "reach", "anywhere"),
    ("ReachWall", 50, "reach", "walls"),
    ("ReachCorner", 50, "reach", "corners"),
    ("Push", 60, "push", "anywhere"),
    ("PushWall", 50, "reach-beside-puck", "walls"),
    ("ReachBesidePuck", 50, "reach-beside-puck", "anywhere"),
    ("Write", 50, "write", "anywhere"),
):
    gym.register(
        f"dail/{_name}-v0",
        entry_point="dail.envs.builtin.planar:PlanarEnv",
        vector_entry_point=PLANAR_VECTOR,
        max_episode_steps=_horizon,
        kwargs={"task": _task, "goals": _goals},
    )

gym.register(
    "dail/Altered-v0", entry_point="dail.envs.builtin.altered:Altered", max_episode_steps=60
)
gym.register(
    "dail/AlteredBody-v0",
    entry_point="dail.envs.builtin.altered_body:AlteredBody",
    max_episode_steps=1000,
)
for _name, _entry in (
    ("ThreeLeggedCheetah", "three_legged_cheetah"),
    ("FourLinkSwimmer", "four_link_swimmer"),
    ("SpeedPattern", "SpeedPattern"),
):
    gym.register(
        f"dail/{_name}-v0", entry_point=f"dail.envs.builtin.limbs:{_entry}", max_episode_steps=1000
    )
gym.register(
    "dail/RoverMaze-v0", entry_point="dail.envs.builtin.rover:rover_maze", max_episode_steps=1000
)
for _name, _lifting in (("Push", False), ("PickAndPlace", True)):
    gym.register(
        f"dail/Panda{_name}-v0",
        entry_point="dail.envs.builtin.panda:PandaEnv",
        max_episode_steps=100,
        kwargs={"lifting": _lifting},
    )
for _name, _on_walls in (("Reach", False), ("ReachWall", True)):
    gym.register(
        f"dail/Panda{_name}-v0",
        entry_point="dail.envs.builtin.panda_reach:PandaReachEnv",
        max_episode_steps=50,
        kwargs={"on_walls": _on_walls},
    )
gym.register(
    "dail/AdroitReach-v0",
    entry_point="dail.envs.builtin.adroit:AdroitReachEnv",
    max_episode_steps=50,
)
gym.register(
    "dail/AdroitPick-v0",
    entry_point="dail.envs.builtin.adroit:AdroitPickEnv",
    max_episode_steps=100,
)
gym.register(MJCF, entry_point="dail.envs.builtin.mjcf:MjcfEnv", max_episode_steps=100)
gym.register(MJCF_ARM, entry_point="dail.envs.builtin.mjcf_arm:MjcfArmEnv", max_episode_steps=100)
gym.register(
    "dail/ReachPixels-v0",
    entry_point="dail.envs.builtin.camera:PlanarPixelsEnv",
    max_episode_steps=50,
    kwargs={"task": "reach", "goals": "corners"},
)


gym.register(
    "dail/MetaWorld-v0", entry_point="dail.envs.suites.metaworld_envs:make", max_episode_steps=500
)
gym.register(
    "dail/Robosuite-v0", entry_point="dail.envs.suites.robosuite_envs:make", max_episode_steps=500
)

gym.register(
    DRIVER,
    entry_point="dail.envs.hardware.driver_env:DriverEnv",
    max_episode_steps=LONGEST_EPISODE,
)
