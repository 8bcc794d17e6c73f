<!-- Fetch's table and cube before a Franka Panda. The two included files are Gymnasium-Robotics';
     dail/envs/builtin/panda.py finds them, and adds the finger pads and the servos. -->
<mujoco model="panda">
  <include file="assets.xml"/>
  <visual>
    <headlight ambient=".45 .45 .45" diffuse=".5 .5 .5" specular="0 0 0"/>
    <quality shadowsize="0"/>
    <global bvactive="false"/>  <!-- marking the meshes' boxes for display is a sixth of a step -->
  </visual>
  <asset>
    <texture type="skybox" builtin="gradient" rgb1=".55 .7 .9" rgb2=".8 .87 .95" width="32" height="32"/>
  </asset>
  <worldbody>
    <geom name="floor" type="plane" pos=".8 .75 0" size=".85 .7 1" rgba=".2 .2 .2 1"/>
    <geom name="table" type="box" pos="1.3 .75 .2" size=".25 .35 .2" rgba=".93 .93 .93 1"/>
    <geom type="cylinder" pos=".82 .75 .225" size=".12 .225" rgba=".4 .4 .45 1" contype="0" conaffinity="0"/>
    <site name="goal" size=".02" rgba="1 0 0 1"/>
    <camera name="front" pos="2.25 -.15 1.05" xyaxes=".66 .75 0 -.24 .21 .95" fovy="40"/>
    <body name="mount" pos=".85 .75 .45">
      <include file="chain.xml"/>
    </body>
    <body name="cube">
      <joint name="cube" type="free" damping=".01"/>
      <geom name="cube" type="box" size=".025 .025 .025" rgba=".2 .2 .2 1"/>
    </body>
  </worldbody>
</mujoco>
