<!-- The stage of the planar arms. dail/envs/builtin/arm.py adds the links, the puck and the markers. -->
<mujoco model="planar">
  <compiler angle="radian"/>
  <option integrator="implicitfast" gravity="0 0 0"/>
  <visual>
    <headlight ambient=".6 .6 .6" diffuse=".4 .4 .4" specular="0 0 0"/>
    <quality shadowsize="0" offsamples="4" numslices="16" numstacks="8"/>
  </visual>
  <default>
    <!-- Type 2 touches nothing, but batched ray casting misses geoms that have no type. -->
    <geom contype="2" conaffinity="0" condim="1" solref=".02 1"/>
  </default>
  <worldbody>
    <geom type="plane" size="1 1 1" pos="0 0 -.03" rgba=".93 .93 .9 1"/>
    <geom type="cylinder" size=".018 .012" rgba=".3 .3 .35 1"/>
    <camera name="top" pos="0 0 1.3" fovy="29"/>
  </worldbody>
</mujoco>
