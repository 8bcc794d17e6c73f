"""A robot on two wheels, in the mazes that Gymnasium-Robotics has for its Ant."""

import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym

from dail.envs.making import register

# The casters have no friction, and hang a little above the floor so that the wheels carry it.
_MODEL = """
<mujoco model="rover">
  <option timestep="0.01" integrator="implicitfast"/>
  <asset/>
  <default>
    <geom density="30" rgba="0.8 0.6 0.4 1"/>
    <default class="wheel"><geom type="ellipsoid" size="0.25 0.06 0.25"/></default>
    <joint axis="0 1 0" armature="0.05"/>
    <velocity kv="200" ctrlrange="-1 1" gear="0.1"/>
  </default>
  <worldbody>
    <light pos="0 0 10" directional="true"/>
    <geom type="plane" size="40 40 1" rgba="0.8 0.9 0.8 1"/>
    <body name="torso" pos="0 0 0.25">
      <freejoint/>
      <geom type="cylinder" size="0.5 0.08" priority="1" condim="1"/>
      <geom size="0.1" pos="0.4 0 -0.145" priority="1" condim="1"/>
      <geom size="0.1" pos="-0.4 0 -0.145" priority="1" condim="1"/>
      <body pos="0 0.35 0"><joint name="left"/><geom class="wheel"/></body>
      <body pos="0 -0.35 0"><joint name="right"/><geom class="wheel"/></body>
    </body>
  </worldbody>
  <actuator><velocity joint="left"/><velocity joint="right"/></actuator>
</mujoco>
"""


def rover_maze(maze: str = "Medium", **kwargs: Any) -> gym.Env:
    """AntMaze_`maze`-v5 with another robot. Its two actions are its wheels' speeds, up to 2.5 m/s.

    The observation is its height (0), rotation in wxyz (1:5), wheel angles (5:7), velocity (7:10),
    angular velocity (10:13) and wheel speeds (13:15).
    """
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "rover.xml").write_text(_MODEL)
        own: dict[str, Any] = {"xml_file": str(path), "include_cfrc_ext_in_observation": False}
        return gym.make(register(f"AntMaze_{maze}-v5"), **own | kwargs).unwrapped
