from pc3.support.threads import use_one_thread

use_one_thread()

import shutil
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
import yaml
from hypothesis import settings

from pc3 import Controller
from pc3.bags.storage import Storage
from pc3.bags.writer import BagWriter, Entry
from pc3.bundle.bundle import Bundle
from pc3.sim.mujoco_plant import MujocoPlant
from pc3.sim.rig_file import load_rig
from pc3.support.files import shipped

DATA = Path(__file__).parent / "data"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def bundle():
    return Bundle.load("cartpole")


@pytest.fixture(scope="session")
def unbraked(bundle):
    """The cart-pole's with no region, so that it neither starts gently nor brakes."""
    return Controller(replace(bundle, manifest=bundle.manifest.model_copy(update={"region": None})))


@pytest.fixture(scope="session")
def controller_for():
    return cache(Controller.load)


@pytest.fixture
def plant():
    with closing(MujocoPlant(load_rig("cartpole"))) as plant:
        yield plant


@pytest.fixture
def bundle_folder(tmp_path):
    return shutil.copytree(shipped("models") / "cartpole", tmp_path / "my model é")


@pytest.fixture(scope="session")
def rig_file(tmp_path_factory):
    """A copy of a shipped rig, with some settings changed or added."""

    def write(name, **changes):
        folder = tmp_path_factory.mktemp("rig")
        shutil.copy(shipped("sim") / f"{name}.xml", folder)
        data = yaml.safe_load((shipped("sim") / f"{name}.yaml").read_text())
        for key, value in changes.items():
            data[key] = data.get(key, {}) | value if isinstance(value, dict) else value
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(data))
        return str(folder / f"{name}.yaml")

    return write


@pytest.fixture(scope="session")
def first_release():
    """The cart-pole bundle as it was first released, which must always load and control."""
    return DATA / "first_release"


@pytest.fixture(scope="session")
def format1():
    """The shipped bundles of release 0.1.0, and bags that it recorded with them."""
    return DATA / "format1"


@pytest.fixture(scope="session")
def stored_bag():
    return lambda rig: DATA / f"{rig}.mcap.zstd"


@pytest.fixture(scope="session")
def entries(stored_bag):
    """The stored cart-pole bag's serialised messages."""
    with ExitStack() as stack:
        storage = Storage(stored_bag("cartpole"), stack)
        return [Entry(*entry) for entry in storage.entries({topic for topic, _ in storage.topics})]


@pytest.fixture
def write_bag(tmp_path):
    def write(entries, name="bag"):
        writer = BagWriter(tmp_path / name)
        for entry in entries:
            writer.write(entry)
        writer.close()
        return writer.path

    return write
