"""The awkward conditions of `robustness`, each as changes to a shipped rig."""

from pc3.sim.disturbances import Disturbances
from pc3.sim.rig_file import Rig, load_rig

FRICTION = {  # about a tenth of each motor's limit; and on the pole, 0.7% of gravity's peak
    "pendulum": {"hinge": 0.03},
    "cartpole": {"slider": 1.0, "hinge": 0.002},
}
FAST_CAMERA = 60  # frames a second
HALF = "all at half strength"


def conditions(rig: str) -> dict[str, dict]:
    rows = {
        "delay": {"delay": 0.06, "jitter": 0.005},
        "lost frames": {"lost_frames": 0.2},
        "light, JPEG and blur": {"brightness": 0.3, "jpeg": 60, "exposure": 0.01},
        "60 fps, rolling shutter and flicker": {"readout": 0.015, "flicker": 0.1},
        "knock and passer-by": {"camera_knock": 0.02, "passer_by": 0.35},
        "friction, dead band and gain": {
            "friction": FRICTION[rig],
            "dead_band": 0.05,
            "gain_error": 0.15,
        },
    }
    whole = {key: value for row in rows.values() for key, value in row.items()}
    half = {
        "friction": {joint: size / 2 for joint, size in whole.pop("friction").items()},
        "jpeg": (100 + whole.pop("jpeg")) // 2,
    }
    return rows | {HALF: half | {key: value / 2 for key, value in whole.items()}}


def disturbed_rig(name: str, **disturbances) -> Rig:
    """A camera with a rolling shutter is the fast one."""
    rig = load_rig(name)
    rate = FAST_CAMERA if "readout" in disturbances else None
    camera = rig.camera.model_copy(update={"rate": rate})
    return rig.model_copy(update={"camera": camera, "disturbances": Disturbances(**disturbances)})
