<mujoco model="furuta">
  <!-- A 0.25 m arm turns about a vertical motor, between end stops. A free 0.3 m pendulum hangs from its tip. Angle 0 is upright. -->
  <compiler angle="radian"/>
  <option timestep="0.001" integrator="implicitfast"><flag contact="disable"/></option>
  <visual>
    <quality offsamples="0" shadowsize="0" numslices="16" numstacks="6"/>
    <headlight ambient=".45 .45 .45" diffuse=".3 .3 .3" specular="0 0 0"/>
  </visual>
  <asset>
    <texture name="plaster" type="2d" builtin="flat" rgb1=".62 .66 .72" mark="random" random=".2" markrgb=".52 .56 .62" width="64" height="64"/>
    <texture name="lino" type="2d" builtin="checker" rgb1=".5 .47 .44" rgb2=".42 .4 .38" mark="edge" markrgb=".3 .29 .28" width="64" height="64"/>
    <material name="wall" texture="plaster" texrepeat="6 4" specular="0"/>
    <material name="bench" texture="lino" texrepeat="8 6" specular="0"/>
    <material name="aluminium" rgba=".62 .64 .67 1"/>
  </asset>
  <worldbody>
    <light directional="true" dir="-.2 .5 -.8" diffuse=".45 .44 .4" specular="0 0 0" castshadow="false"/>
    <!-- 15 degrees to the right of the arm's middle position, and 20 degrees above it. -->
    <camera name="bench" pos=".33 -1.37 .86" xyaxes=".966 .259 0 -.089 .33 .94" fovy="35"/>
    <geom name="wall" type="plane" size="1.8 1 2" pos="0 .6 .5" zaxis="0 -1 0" material="wall"/>
    <geom name="bench" type="plane" size="1.8 1.2 2" pos="0 -.2 0" material="bench"/>
    <geom name="laptop" type="box" size=".16 .01 .11" pos="-.62 .4 .11" euler="0 0 .4" rgba=".2 .22 .26 1"/>
    <geom name="poster" type="box" size=".13 .002 .1" pos=".3 .59 .35" rgba=".9 .88 .8 1"/>
    <geom name="tin" type="cylinder" size=".05 .06" pos=".45 .25 .06" rgba=".7 .3 .22 1"/>
    <geom name="foot" type="cylinder" size=".11 .01" pos="0 0 .01" material="aluminium"/>
    <geom name="column" type="cylinder" size=".025 .15" pos="0 0 .15" material="aluminium"/>
    <geom name="motor" type="cylinder" size=".04 .04" pos="0 0 .34" rgba=".35 .36 .38 1"/>
    <body name="arm" pos="0 0 .4">
      <joint name="shoulder" axis="0 0 1" range="-1.4 1.4" damping=".006" armature=".002" solreflimit=".01 1"/>
      <geom name="arm" type="capsule" fromto="0 0 0 0 -.2 0" size=".008" mass=".06" rgba=".15 .15 .17 1"/>
      <geom name="bearing" type="cylinder" size=".032 .022" pos="0 -.215 0" zaxis="0 1 0" mass=".1" rgba=".95 .75 .1 1"/>
      <body name="pendulum" pos="0 -.25 0">
        <joint name="hinge" axis="0 1 0" damping=".0001"/>
        <geom name="pendulum" type="capsule" fromto="0 0 0 0 0 .3" size=".009" mass=".04" rgba=".1 .6 .25 1"/>
      </body>
    </body>
  </worldbody>
  <actuator><motor name="motor" joint="shoulder"/></actuator>
</mujoco>
