"""Importing this package registers dail's environments with Gymnasium."""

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
