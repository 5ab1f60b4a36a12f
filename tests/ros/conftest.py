from dataclasses import replace
from pathlib import Path

import mujoco
import pytest

from benchmarks.probe import open_probe
from pc3.bundle.bundle import Bundle


@pytest.fixture
def probe(tmp_path):
    with open_probe(tmp_path) as probe:
        yield probe


@pytest.fixture
def slowed(rig_file, tmp_path):
    """A shipped rig and its model in half-speed time, so that a busy machine keeps up with them."""

    def make(name, model=None, **changes):
        rig = Path(rig_file(name, rate=25, **changes))
        spec = mujoco.MjSpec.from_file(str(rig.with_suffix(".xml")))
        spec.option.gravity /= 4
        spec.option.timestep *= 2
        spec.actuators[0].gear /= 4
        for joint in spec.joints:
            joint.damping /= 2
        rig.with_suffix(".xml").write_text(spec.to_xml())
        bundle = Bundle.load(model or name)
        manifest = bundle.manifest.model_copy(update={"period": 0.04})
        replace(bundle, manifest=manifest).save(tmp_path / name)
        return str(rig), str(tmp_path / name)

    return make
