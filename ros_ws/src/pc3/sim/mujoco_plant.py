"""A rig file and its MJCF as a `Plant`."""

import math
from typing import Literal

import mujoco
import numpy as np

from pc3.sim.camera import SimulatedCamera
from pc3.sim.drive import SimulatedDrive
from pc3.sim.mjcf import load_model
from pc3.sim.physics import Physics
from pc3.sim.plant import Truth
from pc3.sim.rig_file import JointRange, MujocoTask, Rig
from pc3.support.arrays import Floats, Image
from pc3.vision.decode import decompress, to_jpeg

UNSTEADY = math.radians(3)
CHANGEABLE = "actuator_gainprm", "body_mass", "body_inertia", "dof_damping", "dof_frictionloss"


class MujocoPlant:
    ended = False  # a rig runs for ever

    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.name = rig.name
        self.period = 1 / rig.rate
        self.frame_period = 1 / (rig.camera.rate or rig.rate)
        self.frame_size = (rig.camera.width, rig.camera.height)
        self.actuators, self.episode = rig.loop().actuators, math.inf
        self.model = load_model(rig)
        # Shorten the physics step until a whole number of them make a frame.
        substeps = math.ceil(self.frame_period / self.model.opt.timestep - 1e-9)
        self.model.opt.timestep = self.frame_period / substeps
        self.data = mujoco.MjData(self.model)
        self._built = {name: getattr(self.model, name).copy() for name in CHANGEABLE}
        self.set_physics(rig.physics)
        self._controls = [self.model.actuator(name).id for name in rig.actuators]
        self._low, self._high = np.array([(a.low, a.high) for a in self.actuators]).T
        self._camera = SimulatedCamera(self.model, rig.camera, rig.disturbances)
        self.reset(0)

    def reset(self, seed: int, to: Literal["start", "explore", "goal"] = "start") -> None:
        self._rng = np.random.default_rng(seed)
        for_drive, for_camera = self._rng.spawn(2)
        self._drive = SimulatedDrive(self._low, self._high, self.rig.disturbances, for_drive)
        self._camera.reset(for_camera)
        self._clock = 0.0
        self._hit_stop = False
        ranges = self.rig.start
        if to == "goal":
            ranges = {name: JointRange(position=(q, q)) for name, q in self.rig.goal.items()}
        elif to == "explore":
            shares = np.array([region.share for region in self.rig.explore])
            ranges = self.rig.explore[self._rng.choice(len(shares), p=shares / shares.sum())].joints
        mujoco.mj_resetData(self.model, self.data)
        for name, joint in ranges.items():
            self.data.joint(name).qpos = self._rng.uniform(*joint.position)
            self.data.joint(name).qvel = self._rng.uniform(*joint.velocity)

    def advance(self, action: Floats, seconds: float) -> None:
        self._drive.command(action, self._clock)
        self._clock += seconds
        step = self.model.opt.timestep
        for _ in range(round((self._clock - self.data.time) / step)):
            self.data.ctrl[self._controls] = self._drive.output(self.data.time + step / 2)
            mujoco.mj_step(self.model, self.data)
            self._hit_stop |= self.data.nl > 0  # the number of joint limits in contact

    def set_physics(self, physics: Physics) -> None:
        """In place of any earlier changes, and at any time."""
        model = self.model
        for name, values in self._built.items():
            getattr(model, name)[:] = values
        for name, factor in physics.gain.items():
            model.actuator(name).gainprm[0] *= factor
        for name, factor in physics.mass.items():
            model.body(name).mass *= factor
            model.body(name).inertia *= factor
        extent, centre = model.stat.extent, model.stat.center.copy()
        mujoco.mj_setConst(model, mujoco.MjData(model))
        model.stat.extent, model.stat.center = extent, centre  # MuJoCo 3 forgets the MJCF's own
        for name, rate in physics.damping.items():
            dof = model.joint(name).dofadr
            model.dof_damping[dof] = rate * model.dof_M0[dof]
        for name, friction in [*physics.friction.items(), *self.rig.disturbances.friction.items()]:
            model.dof_frictionloss[model.joint(name).dofadr] += friction

    def knock(self, joint: str, speed: float) -> None:
        """Strike a joint so that its velocity jumps by `speed`, in m/s or rad/s."""
        self.data.joint(joint).qvel += speed

    def render(self) -> Image:
        return self._camera.capture(self.data, self._rng)

    def transmit(self) -> Image | bytes | None:
        """As a driver sends the view: raw, as a JPEG, or not at all."""
        return None if self._camera.sensor.loses_frame() else self.as_sent(self.render())

    def as_sent(self, frame: Image) -> Image | bytes:
        quality = self.rig.disturbances.jpeg
        return to_jpeg(frame, quality) if quality else frame

    def capture(self) -> Image | None:
        sent = self.transmit()
        return decompress(sent) if isinstance(sent, bytes) else sent

    def held_up(self, seed: int) -> Image:
        """With a hand on the last joint of the goal, which it holds a little off."""
        held, rng = mujoco.MjData(self.model), np.random.default_rng(seed)
        for name, position in self.rig.goal.items():
            held.joint(name).qpos = position
        held.joint(name).qpos += UNSTEADY * rng.choice([-1, 1])
        return self._camera.capture(held, rng, hand=int(self.model.joint(name).bodyid[0]))

    def truth(self) -> Truth:
        return Truth(in_goal(self.rig, self.model, self.data), self._hit_stop)

    def close(self) -> None:
        self._camera.close()


def in_goal(task: MujocoTask, model: mujoco.MjModel, data: mujoco.MjData) -> bool:
    for joint, bound in task.success.tolerance.items():
        error = float(data.joint(joint).qpos[0]) - task.goal.get(joint, 0)
        turns = model.joint(joint).type[0] == mujoco.mjtJoint.mjJNT_HINGE
        if not abs(math.remainder(error, math.tau) if turns else error) <= bound:
            return False
    return True
