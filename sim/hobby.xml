<mujoco model="hobby">
  <!-- A 1 kg cart on a 0.8 m stroke between end stops, with a free 0.5 m pole. Angle 0 is upright. -->
  <compiler angle="radian"/>
  <option timestep="0.001" integrator="implicitfast"><flag contact="disable"/></option>
  <visual>
    <quality offsamples="0" shadowsize="0" numslices="16" numstacks="4"/>
    <headlight ambient=".45 .45 .45" diffuse=".3 .3 .3" specular="0 0 0"/>
  </visual>
  <asset>
    <texture name="tiles" type="2d" builtin="checker" rgb1=".78 .8 .78" rgb2=".68 .72 .72" mark="edge" markrgb=".5 .52 .52" width="64" height="64"/>
    <texture name="chipboard" type="2d" builtin="flat" rgb1=".66 .54 .38" mark="random" random=".3" markrgb=".48 .37 .24" width="64" height="64"/>
    <material name="wall" texture="tiles" texrepeat="9 7" specular="0"/>
    <material name="bench" texture="chipboard" texrepeat="4 1" specular="0"/>
    <material name="aluminium" rgba=".62 .64 .67 1"/>
    <material name="plastic" rgba=".2 .21 .23 1"/>
  </asset>
  <worldbody>
    <light directional="true" dir=".3 .6 -.7" diffuse=".45 .44 .4" specular="0 0 0" castshadow="false"/>
    <camera name="bench" pos=".05 -2.35 .83" xyaxes="1 .018 .02 -.022 .085 1" fovy="35"/>
    <geom name="wall" type="plane" size="2.2 1.7 2" pos="0 .55 .7" zaxis="0 -1 0" material="wall"/>
    <geom name="bench" type="plane" size="2.2 1 2" pos="0 -.4 0" material="bench"/>
    <geom name="shelf" type="box" size=".7 .1 .012" pos="-.7 .45 1.28" rgba=".55 .42 .28 1"/>
    <geom name="binder" type="box" size=".04 .08 .13" pos="-1.2 .45 1.42" rgba=".25 .45 .3 1"/>
    <geom name="carton" type="box" size=".17 .08 .08" pos="-.75 .45 1.37" rgba=".72 .6 .42 1"/>
    <geom name="notice" type="box" size=".15 .002 .2" pos=".75 .54 1.15" euler="0 .05 0" rgba=".95 .95 .9 1"/>
    <geom name="oscilloscope" type="box" size=".2 .1 .11" pos="-.5 .4 .11" rgba=".8 .8 .76 1"/>
    <geom name="screen" type="box" size=".1 .002 .075" pos="-.56 .298 .115" rgba=".15 .3 .25 1"/>
    <geom name="supply" type="box" size=".12 .1 .08" pos=".55 .4 .08" rgba=".42 .45 .48 1"/>
    <geom name="rail" type="box" size=".55 .015 .015" pos="0 .03 .62" material="aluminium"/>
    <geom name="left_leg" type="box" size=".02 .02 .31" pos="-.53 .06 .31" material="aluminium"/>
    <geom name="right_leg" type="box" size=".02 .02 .31" pos=".53 .06 .31" material="aluminium"/>
    <geom name="left_stop" type="box" size=".015 .03 .04" pos="-.505 .02 .62" material="plastic"/>
    <geom name="right_stop" type="box" size=".015 .03 .04" pos=".505 .02 .62" material="plastic"/>
    <body name="cart" pos="0 0 .62">
      <joint name="slider" type="slide" axis="1 0 0" range="-.4 .4" damping=".3" solreflimit=".01 1"/>
      <geom name="cart" type="box" size=".09 .04 .05" mass="1" rgba=".12 .25 .6 1"/>
      <body name="pole" pos="0 -.06 0">
        <joint name="hinge" axis="0 1 0" damping=".0005"/>
        <geom name="pole" type="capsule" fromto="0 0 0 0 0 .5" size=".017" mass=".12" rgba=".85 .2 .1 1"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor name="belt" joint="slider"/></actuator>
</mujoco>
