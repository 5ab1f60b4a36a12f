"""Compiling a rig's MJCF, and checking it against the rig file."""

import logging
import multiprocessing
from collections.abc import Iterable
from functools import cache

import mujoco
import numpy as np

from pc3.bundle.manifest import Limits, plain_unit
from pc3.sim.framing import FOVY, frame_rig
from pc3.sim.rig_file import Rig
from pc3.sim.task import ANY_CAMERA
from pc3.support.errors import InputError

FORCES = "N", "Nm"


def load_model(rig: Rig) -> mujoco.MjModel:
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
    if getattr(model, "nactuator", model.nu) != model.nu:
        raise InputError(f"{rig.model}: each actuator must have exactly one control")
    actuators = [model.actuator(i).name for i in range(model.nu)]
    for changes in filter(None, [rig.physics, rig.family]):
        explored += [*changes.damping, *changes.friction]
        require("actuator", changes.gain, actuators)
        require("body", changes.mass, [model.body(i).name for i in range(1, model.nbody)])
    require(
        "hinge or slide joint",
        [*rig.start, *rig.goal, *rig.success.tolerance, *explored, *rig.disturbances.friction],
        [joint.name for joint in joints if len(joint.qpos0) == 1],
    )
    require("actuator", rig.actuators, actuators)
    for name, limits in rig.actuators.items():
        _check_actuator(model, model.actuator(name).id, limits, f"{rig.model}: {name}")
    cameras = [model.camera(i).name for i in range(model.ncam)]
    if not cameras or (len(cameras) == 1 and rig.camera.name == ANY_CAMERA):
        return _with_camera(rig, model)
    if rig.camera.name == ANY_CAMERA and ANY_CAMERA not in cameras:
        raise InputError(f"{rig.model} has the cameras {cameras}; give one as the camera's name")
    require("camera", [rig.camera.name], cameras)
    return model


def _check_actuator(model: mujoco.MjModel, i: int, limits: Limits, where: str) -> None:
    """MuJoCo clips and scales a command without a word."""
    gain, gear = model.actuator_gainprm[i, 0], model.actuator_gear[i, 0]
    kinds = model.actuator_gaintype[i], model.actuator_biastype[i]
    is_motor = kinds == (mujoco.mjtGain.mjGAIN_FIXED, mujoco.mjtBias.mjBIAS_NONE)
    on_joint, joint = (
        model.actuator_trntype[i] == mujoco.mjtTrn.mjTRN_JOINT,
        model.actuator_trnid[i, 0],
    )
    clips = [("ctrlrange", model.actuator_ctrlrange[i], 1)] * int(model.actuator_ctrllimited[i])
    if is_motor and model.actuator_forcelimited[i]:
        clips.append(("forcerange", model.actuator_forcerange[i], gain))
    if is_motor and on_joint and model.jnt_actfrclimited[joint]:
        clips.append(("joint's actuatorfrcrange", model.jnt_actfrcrange[joint], gain * gear))
    for key, (low, high), scale in clips:
        least, most = sorted([scale * limits.low, scale * limits.high])
        if max(low - least, most - high) > 1e-6 * (high - low):
            raise InputError(
                f"{where} is clipped by its {key} of {low:g} to {high:g}, but the rig file's "
                f"limits need {least:g} to {most:g}; widen the one or narrow the other"
            )
    if plain_unit(limits.unit) in FORCES and not is_motor:
        _warn(f"{where} is not a motor, so its commands are not in the rig file's {limits.unit}")
    elif plain_unit(limits.unit) in FORCES and on_joint and not np.isclose(abs(gain * gear), 1):
        _warn(
            f"{where} has a gear of {gear:g} and a gain of {gain:g}, so a command of 1 gives "
            f"{abs(gain * gear):g} {limits.unit}; scale the rig file's limits in their place, "
            "or leave out its unit"
        )


@cache
def _warn(message: str) -> None:
    """Once, however many plants and workers load the model."""
    if multiprocessing.parent_process() is None:
        logging.getLogger("pc3").warning(message)


def _with_camera(rig: Rig, model: mujoco.MjModel) -> mujoco.MjModel:
    """With its only camera, or else a new one, under the rig file's name for it."""
    spec = mujoco.MjSpec.from_file(str(rig.model))
    if not model.ncam:
        if not model.body_weldid[model.geom_bodyid].any():
            raise InputError(f"{rig.model} has no geom that moves, for a camera to see")
        position, axes = frame_rig(model, rig)
        spec.worldbody.add_camera(pos=position, xyaxes=axes[:2].ravel(), fovy=FOVY)
    spec.cameras[0].name = rig.camera.name
    return spec.compile()
