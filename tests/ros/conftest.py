import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import mujoco
import pytest

from benchmarks import namespaces
from benchmarks.probe import open_probe
from pc3.bundle.bundle import Bundle

ENVIRONMENT = dict(os.environ)  # before any probe has put its own transport there


def pytest_configure(config):
    config.addinivalue_line("markers", "own_network: runs in a network with no link outside")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """In a new process, because Fast DDS reads its profile and the interfaces only once."""
    if not pyfuncitem.get_closest_marker("own_network") or namespaces.is_inside():
        return None
    if not namespaces.available():
        pytest.skip("needs iproute2, and the right to make namespaces")
    command = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", pyfuncitem.nodeid
    result = subprocess.run(
        namespaces.isolated(*command),
        cwd=pyfuncitem.config.rootpath,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0 and "1 passed" in result.stdout, result.stdout + result.stderr
    return True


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
