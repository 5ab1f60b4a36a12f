"""Records the regression bags again, after an intended change to the models or the solver."""

import shutil
import tempfile
from pathlib import Path

import yaml
from rosbags.rosbag2.storage_mcap import zstd

from pc3.bags.writer import FILE
from pc3.support.files import shipped
from pc3_ros.launch.graph import Simulation
from pc3_ros.launch.runner import run_episode

for name in "pendulum", "cartpole":
    with tempfile.TemporaryDirectory() as scratch:
        rig = yaml.safe_load((shipped("sim") / f"{name}.yaml").read_text())
        rig["camera"]["noise"] = 0  # which would not compress
        rig["success"] |= {"after": 2.9, "until": 3}
        shutil.copy(shipped("sim") / rig["model"], scratch)
        path, bag = Path(scratch, f"{name}.yaml"), Path(scratch, name)
        path.write_text(yaml.safe_dump(rig))
        print(run_episode(Simulation(str(path), episode=True, record=str(bag)).nodes())["outcome"])
        packed = zstd.compress((bag / FILE).read_bytes(), 19)
        Path(__file__).with_name(f"{name}.mcap.zstd").write_bytes(packed)
