<!-- A two-axis gantry with a finger, and a puck on a table. -->
<mujoco model="gantry">
  <option timestep="0.005" integrator="implicitfast"/>
  <worldbody>
    <light pos="0 0 1"/>
    <geom name="table" type="plane" size=".4 .4 .1" contype="0" conaffinity="0"/>
    <body name="carriage" pos="0.05 0 0.03">
      <joint name="x" type="slide" axis="1 0 0" range="-.32 .32" damping="2"/>
      <joint name="y" type="slide" axis="0 1 0" range="-.32 .32" damping="2"/>
      <geom name="finger" size=".02" mass="1" condim="1" rgba=".2 .3 .8 1"/>
      <site name="fingertip"/>
    </body>
    <body name="puck" pos="0.16 0 0.03">
      <joint type="slide" axis="1 0 0" damping="3"/>
      <joint type="slide" axis="0 1 0" damping="3"/>
      <geom size=".03" mass=".05" condim="1" rgba=".9 .5 .1 1"/>
    </body>
  </worldbody>
  <actuator>
    <velocity joint="x" kv="30" ctrlrange="-.8 .8"/>
    <velocity joint="y" kv="30" ctrlrange="-.8 .8"/>
  </actuator>
</mujoco>
