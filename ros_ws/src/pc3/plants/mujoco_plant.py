"""A rig file and its MJCF as a `Plant`."""

import math
from collections.abc import Iterable
from typing import Literal

import mujoco
import numpy as np

from pc3.arrays import Floats, Image
from pc3.errors import InputError
from pc3.manifest import Actuator
from pc3.plants.camera import NoisyCamera
from pc3.plants.plant import Truth
from pc3.plants.rig import JointRange, Rig


class MujocoPlant:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.name = rig.name
        self.period = 1 / rig.rate
        self.frame_size = (rig.camera.width, rig.camera.height)
        self.actuators = [
            Actuator(name=k, reach=max(-v.low, v.high), **v.model_dump())
            for k, v in rig.actuators.items()
        ]
        self.model = _load_model(rig)
        # Shorten the physics step until a whole number of them make a frame.
        substeps = math.ceil(self.period / self.model.opt.timestep - 1e-9)
        self.model.opt.timestep = self.period / substeps
        self.data = mujoco.MjData(self.model)
        self._controls = [self.model.actuator(name).id for name in rig.actuators]
        self._low, self._high = np.array([(a.low, a.high) for a in self.actuators]).T
        self._camera = NoisyCamera(self.model, rig.camera)
        self.reset(0)

    def reset(self, seed: int, to: Literal["start", "explore", "goal"] = "start") -> None:
        self._rng = np.random.default_rng(seed)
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
        self.data.ctrl[self._controls] = np.clip(action, self._low, self._high)
        self._clock += seconds
        for _ in range(round((self._clock - self.data.time) / self.model.opt.timestep)):
            mujoco.mj_step(self.model, self.data)
            self._hit_stop |= self.data.nl > 0  # the number of joint limits in contact

    def knock(self, joint: str, speed: float) -> None:
        """Strike a joint so that its velocity jumps by `speed`, in m/s or rad/s."""
        self.data.joint(joint).qvel += speed

    def render(self) -> Image:
        mujoco.mj_fwdPosition(self.model, self.data)  # mj_step leaves the poses one step old
        return self._camera.capture(self.data, self._rng)

    def truth(self) -> Truth:
        tolerance = self.rig.success.tolerance
        in_goal = all(abs(self._error(name)) <= bound for name, bound in tolerance.items())
        return Truth(in_goal, self._hit_stop)

    def close(self) -> None:
        self._camera.close()

    def _error(self, joint: str) -> float:
        error = float(self.data.joint(joint).qpos[0]) - self.rig.goal.get(joint, 0)
        turns = self.model.joint(joint).type[0] == mujoco.mjtJoint.mjJNT_HINGE
        return math.remainder(error, math.tau) if turns else error


def _load_model(rig: Rig) -> mujoco.MjModel:
    """Compile the MJCF, and check that it has everything that the rig file names."""
    if not rig.model.is_file():
        raise InputError(f"the rig's model {rig.model} does not exist")
    try:
        model = mujoco.MjModel.from_xml_path(str(rig.model))
    except ValueError as error:
        raise InputError(f"{rig.model}: {' '.join(str(error).split())}") from None

    def require(kind: str, names: Iterable[str], valid: list[str]) -> None:
        for name in names:
            if name not in valid:
                raise InputError(f"{rig.model} has no {kind} {name!r}; it has {valid}")

    explored = [name for region in rig.explore for name in region.joints]
    joints = [model.joint(i) for i in range(model.njnt)]
    require(
        "hinge or slide joint",
        [*rig.start, *rig.goal, *rig.success.tolerance, *explored],
        [joint.name for joint in joints if len(joint.qpos0) == 1],
    )
    require("actuator", rig.actuators, [model.actuator(i).name for i in range(model.nu)])
    require("camera", [rig.camera.name], [model.camera(i).name for i in range(model.ncam)])
    return model
