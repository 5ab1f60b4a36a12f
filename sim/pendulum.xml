<mujoco model="pendulum">
  <!-- A 0.35 m arm with a weight on a direct-drive motor. Gravity's peak torque is 0.858 N m. Angle 0 is upright. -->
  <compiler angle="radian"/>
  <option timestep="0.001" integrator="implicitfast"><flag contact="disable"/></option>
  <visual>
    <quality offsamples="0" shadowsize="0" numslices="20" numstacks="4"/>
    <headlight ambient=".45 .45 .45" diffuse=".3 .3 .3" specular="0 0 0"/>
  </visual>
  <asset>
    <texture name="cork" type="2d" builtin="flat" rgb1=".74 .66 .52" mark="random" random=".25" markrgb=".56 .47 .35" width="64" height="64"/>
    <texture name="mat" type="2d" builtin="flat" rgb1=".25 .45 .38" mark="cross" markrgb=".7 .8 .75" width="32" height="32"/>
    <material name="wall" texture="cork" texrepeat="5 4" specular="0"/>
    <material name="bench" texture="mat" texrepeat="24 10" specular="0"/>
    <material name="aluminium" rgba=".62 .64 .67 1"/>
  </asset>
  <worldbody>
    <light directional="true" dir="-.3 .6 -.7" diffuse=".45 .44 .4" specular="0 0 0" castshadow="false"/>
    <camera name="bench" pos="-.08 -1.7 .62" xyaxes="1 -.045 -.02 .024 .105 1" fovy="35"/>
    <geom name="wall" type="plane" size="1.3 1 2" pos="0 .45 .5" zaxis="0 -1 0" material="wall"/>
    <geom name="bench" type="plane" size="1.3 .5 2" pos="0 0 0" material="bench"/>
    <geom name="datasheet" type="box" size=".105 .002 .148" pos="-.42 .44 .68" euler="0 -.06 0" rgba=".95 .95 .92 1"/>
    <geom name="note" type="box" size=".045 .002 .045" pos=".36 .44 .76" euler="0 .15 0" rgba=".95 .88 .4 1"/>
    <geom name="supply" type="box" size=".12 .09 .08" pos=".55 .3 .08" rgba=".8 .8 .76 1"/>
    <geom name="display" type="box" size=".07 .002 .025" pos=".54 .208 .11" rgba=".3 .08 .06 1"/>
    <geom name="mug" type="cylinder" size=".04 .05" pos="-.55 .15 .05" rgba=".75 .25 .2 1"/>
    <geom name="foot" type="box" size=".14 .08 .01" pos="0 .1 .01" material="aluminium"/>
    <geom name="post" type="box" size=".02 .02 .23" pos="0 .1 .23" material="aluminium"/>
    <geom name="motor" type="cylinder" size=".045 .04" pos="0 .06 .46" zaxis="0 1 0" rgba=".35 .36 .38 1"/>
    <body name="arm" pos="0 0 .46">
      <joint name="hinge" axis="0 1 0" damping=".002"/>
      <geom name="rod" type="capsule" fromto="0 0 0 0 0 .35" size=".011" mass=".1" rgba=".12 .25 .6 1"/>
      <geom name="weight" type="cylinder" size=".035 .015" pos="0 0 .35" zaxis="0 1 0" mass=".2" rgba=".12 .25 .6 1"/>
    </body>
  </worldbody>
  <actuator><motor name="motor" joint="hinge"/></actuator>
</mujoco>
