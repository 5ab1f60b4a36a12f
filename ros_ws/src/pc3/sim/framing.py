"""A camera for an MJCF that has none: where it sees every joint move, and all of the motion."""

import copy
import itertools
import math

import mujoco
import numpy as np

from pc3.sim.rig_file import Rig
from pc3.support.arrays import Floats

FOVY = 40  # degrees
MARGIN = 0.85  # the share of the picture that the motion fills
POSES, JUDGED = 256, 24  # that must fit in the picture, and by which a direction is judged
AZIMUTHS, ELEVATIONS = range(0, 360, 15), (5, 20, 35, 50, 85)  # degrees; the first wins a tie
CORNERS = np.array(list(itertools.product([-1, 1], repeat=3)))


def frame_rig(model: mujoco.MjModel, rig: Rig) -> tuple[Floats, Floats]:
    """A camera's position (3,) and its axes (3, 3): right, up, and towards the viewer."""
    model = copy.copy(model)
    moving = model.body_weldid[model.geom_bodyid] > 0
    model.geom_group = moving  # so that a ray can be made to hit only the scenery
    data, poses = mujoco.MjData(model), _poses(model, rig)

    def corners(pose: Floats) -> Floats:
        data.qpos = pose
        mujoco.mj_kinematics(model, data)
        boxes = model.geom_aabb[moving, None]
        local = boxes[..., :3] + CORNERS * boxes[..., 3:]
        turned = np.einsum("gij,gcj->gci", data.geom_xmat[moving].reshape(-1, 3, 3), local)
        return np.asarray(data.geom_xpos[moving, None] + turned).reshape(-1, 3)

    points = np.array([corners(pose) for pose in poses])
    nudges = 1e-4 * np.eye(model.nq)[model.jnt_qposadr[_simple(model)]]
    motions = np.array([[corners(p + n) - corners(p) for n in nudges] for p in poses[:JUDGED]])
    centres = points[:JUDGED].reshape(-1, len(CORNERS), 3).mean(1)
    scenery = np.array([1, 0, 0, 0, 0, 0], np.uint8)

    def is_hidden(point: Floats, eye: Floats) -> bool:
        reach = mujoco.mj_ray(model, data, point, eye - point, scenery, 1, -1, None)
        return bool(0 <= reach < 1)

    def merit(view: tuple[Floats, Floats]) -> float:
        """The share of each joint's motion that is across the picture, and of parts in sight."""
        eye, axes = view
        across, whole = (((motions @ a.T) ** 2).sum((2, 3)) + 1e-18 for a in (axes[:2], axes))
        in_sight = 1 - np.mean([is_hidden(centre, eye) for centre in centres])
        shares = np.sqrt(across / whole).min(1)
        return round(float(shares[0] * shares.mean() * in_sight), 2)  # the goal matters most

    directions = itertools.product(ELEVATIONS, AZIMUTHS)
    aspect = rig.camera.width / rig.camera.height
    return max((_fit(points.reshape(-1, 3), _axes(*d), aspect) for d in directions), key=merit)


def _simple(model: mujoco.MjModel) -> list[int]:
    """The hinges and slides."""
    return [i for i in range(model.njnt) if len(model.joint(i).qpos0) == 1]


def _poses(model: mujoco.MjModel, rig: Rig) -> Floats:
    """(POSES, nq): the goal, and others in which slides and limited joints are often at an end."""
    starts = [rig.start, *(region.joints for region in rig.explore)]
    poses, rng = np.tile(model.qpos0, (POSES, 1)), np.random.default_rng(0)
    for joint in map(model.joint, _simple(model)):
        goal = rig.goal.get(joint.name, joint.qpos0[0])
        if joint.type[0] == mujoco.mjtJoint.mjJNT_HINGE and not joint.limited[0]:
            drawn = rng.uniform(-math.pi, math.pi, POSES)
        else:
            used = [goal, *(x for s in starts if joint.name in s for x in s[joint.name].position)]
            ends = joint.range if joint.limited[0] else (min(used), max(used))
            drawn = np.interp(rng.uniform(-1, 2, POSES), [0, 1], ends)
        poses[:, joint.qposadr[0]] = [goal, *drawn[1:]]
    return poses


def _axes(elevation: float, azimuth: float) -> Floats:
    """At an azimuth of 0 the camera looks along y, with x to the right."""
    up, around = math.radians(elevation), math.radians(azimuth)
    right = np.array([math.cos(around), math.sin(around), 0])
    back = np.array([right[1] * math.cos(up), -right[0] * math.cos(up), math.sin(up)])
    return np.array([right, np.cross(back, right), back])


def _fit(points: Floats, axes: Floats, aspect: float) -> tuple[Floats, Floats]:
    """The nearest place from which a camera with these axes has all the points in view."""
    local = points @ axes.T
    middle = (local.min(0) + local.max(0)) / 2
    local -= middle
    slopes = MARGIN * math.tan(math.radians(FOVY / 2)) * np.array([aspect, 1])
    distance = (abs(local[:, :2]) / slopes + local[:, 2:]).max()
    return middle @ axes + distance * axes[2], axes
