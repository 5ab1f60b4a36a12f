"""Who can reach a robot's nodes, and what they leave behind."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from benchmarks.namespaces import ROBOT, other_hosts
from pc3 import InputError
from pc3.control.safety.reasons import NO_FRAMES
from pc3.support.files import shipped
from pc3_ros.common.middleware import exposure
from pc3_ros.launch import network
from pc3_ros.launch.graph import Robot
from pc3_ros.launch.runner import running

FRIEND, STRANGER = "192.0.2.2", "192.0.2.3"
SOURCED = {network.RANGE: "SUBNET", "ROS_DOMAIN_ID": "7"}  # as a ROS installation leaves it
EVERYTHING = {"started", "/command_node", "/recorder_node", NO_FRAMES}
ANNOUNCEMENT = 3  # seconds between Fast DDS's


def until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Lab:
    """Two of a robot's nodes, one with frames and one without, and guests on three hosts."""

    def __init__(self, stack, folder):
        self.stack, self.folder = stack, folder
        hosts = stack.enter_context(other_hosts(folder, FRIEND, STRANGER))
        self.hosts = dict(zip([ROBOT, FRIEND, STRANGER], [[], *hosts], strict=True))

    def robot(self, **environment):
        graph = Robot("cartpole", stops=str(self.folder))
        nodes = [node for node in graph.nodes() if f"/{node.executable}" in EVERYTHING]
        nodes[0].parameters["interlocks"] = ""
        environment = SOURCED | environment | graph.environment()
        return self.stack.enter_context(running(nodes, environment, self.folder))

    def guest(self, host, *arguments):
        """Returns a function that gives what it has learned."""
        peers = {} if host == ROBOT else {"ROS_STATIC_PEERS": ROBOT}
        environment = os.environ | SOURCED | peers | {"ROS_LOG_DIR": str(self.folder)}
        command = *self.hosts[host], sys.executable, Path(__file__).with_name("guest.py")
        with (log := self.folder / host).open("w") as out:
            process = subprocess.Popen([*command, *arguments], env=environment, stdout=out)
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        return lambda: set(log.read_text().splitlines())

    def admits_only(self, *hosts):
        stranger = self.guest(STRANGER, "a stranger got in")
        guests = [self.guest(host) for host in hosts]
        until(lambda: stranger() and all(guest() >= EVERYTHING for guest in guests))
        time.sleep(ANNOUNCEMENT + 0.5)
        assert stranger() == {"started"}
        assert [guest() for guest in guests] == [EVERYTHING] * len(guests)
        return stranger


@pytest.mark.own_network
def test_by_default_a_static_peer_is_kept_out_and_a_local_program_is_not(tmp_path):
    with ExitStack() as stack:
        lab = Lab(stack, tmp_path)
        processes = lab.robot(ROS_STATIC_PEERS=STRANGER)
        lab.admits_only(ROBOT)
        maps = {name: Path(f"/proc/{p.pid}/maps").read_text() for name, p in processes.items()}
        assert [name for name in maps if "/dev/shm/fast" in maps[name]] == ["recorder_node"]


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
@pytest.mark.own_network
def test_the_recipe_for_two_hosts_admits_only_the_named_one(tmp_path):
    with ExitStack() as stack:
        lab, rules = Lab(stack, tmp_path), shipped("config") / "two_hosts.nft"
        subprocess.run(["nft", "--define", f"peer={FRIEND}", "--file", rules], check=True)
        processes = lab.robot(PC3_NETWORK="open", ROS_STATIC_PEERS=FRIEND)
        stranger = lab.admits_only(ROBOT, FRIEND)
        assert (
            "/dev/shm/fast" not in Path(f"/proc/{processes['command_node'].pid}/maps").read_text()
        )
        # Nothing but the firewall was in its way.
        subprocess.run(["nft", "--define", f"peer={STRANGER}", "--file", rules], check=True)
        until(lambda: "a stranger got in" in stranger())


@pytest.mark.own_network
def test_it_will_not_arm_if_the_middleware_ignores_the_profile(tmp_path):
    config = shutil.copytree(shipped("config"), tmp_path / "pc3_config")
    (config / network.COMMANDS).write_text("<profiles/>")
    with ExitStack() as stack:
        lab = Lab(stack, tmp_path)
        lab.robot(PYTHONPATH=os.pathsep.join([str(tmp_path), *sys.path]))
        guest = lab.guest(ROBOT)
        until(lambda: guest() - EVERYTHING or NO_FRAMES in guest())
        assert any(answer.startswith("other hosts can reach the socket") for answer in guest())


def test_another_middleware_needs_the_network_opened(monkeypatch):
    monkeypatch.delenv("PC3_NETWORK", raising=False)
    assert "rmw_zenoh_cpp cannot be kept from other hosts" in exposure("rmw_zenoh_cpp")
    monkeypatch.setenv("PC3_NETWORK", "open")
    assert exposure("rmw_zenoh_cpp") == ""


def test_the_users_own_choices_are_kept_where_they_are_safe(monkeypatch, tmp_path):
    def profile():
        return Path(network.this_host_only(network.FAST_DDS[0], False)[network.PROFILES[0]]).name

    monkeypatch.delenv("PC3_NETWORK", raising=False)
    assert network.this_host_only("rmw_cyclonedds_cpp", True)[network.RANGE] == "LOCALHOST"
    copy = shutil.copy(shipped("config") / network.SHARED_MEMORY, tmp_path / "mine.xml")
    monkeypatch.setenv(network.RANGE, "SYSTEM_DEFAULT")
    monkeypatch.setenv(network.PROFILES[0], str(copy))
    assert profile() == network.SHARED_MEMORY
    copy.write_text("<profiles/>")
    assert profile() == network.COMMANDS
    monkeypatch.setenv("PC3_NETWORK", "yes")
    with pytest.raises(InputError, match="PC3_NETWORK must be open or empty, not 'yes'"):
        profile()


@pytest.mark.own_network
def test_a_killed_nodes_shared_memory_is_removed_and_a_live_ones_is_not(tmp_path):
    def files():
        return set(Path("/dev/shm").iterdir())

    def start(stack, name):
        (folder := tmp_path / name).mkdir()
        (node,) = (n for n in Robot("cartpole").nodes() if n.executable == "recorder_node")
        node.parameters["stops"] = str(folder)
        (process,) = stack.enter_context(running([node], SOURCED, folder)).values()
        until(lambda: len(locks(process)) >= 2)  # its segment's and its ports'
        return process

    def locks(process):
        paths = (Path(file.path) for file in psutil.Process(process.pid).open_files())
        return {path for path in paths if path.name.endswith("_el")}

    with ExitStack() as stack:
        live, killed = start(stack, "live"), start(stack, "killed")
        kept, segment = locks(live), min(locks(killed))  # hexadecimal sorts before "port"
        killed.kill()
        killed.wait()
        for file in files():
            os.utime(file, (0, 0))
        start(stack, "next")
        assert kept <= files()
        assert not {segment, segment.with_name(segment.name.removesuffix("_el"))} & files()
