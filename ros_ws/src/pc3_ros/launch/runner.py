"""Start a graph's nodes as child processes, where there is no `ros2 launch`."""

import ctypes
import fcntl
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from pc3.support.errors import InputError, Pc3Error
from pc3_ros.launch.graph import NodeSpec
from pc3_ros.launch.network import shared_memory_only
from pc3_ros.launch.shared_memory import remove_abandoned

# Their UDP ports would clash with Linux's ephemeral ones, so no robot is set up to use them.
PRIVATE_DOMAINS = range(102, 215)
GRACE = 5  # seconds for a node to shut down
PR_SET_PDEATHSIG = 1

Process = subprocess.Popen[bytes]
Module = Callable[[str], list[str]]


def own_module(executable: str) -> list[str]:
    """What follows `python -m` to start an executable."""
    return [f"pc3_ros.nodes.{executable}"]


@contextmanager
def private_domain() -> Iterator[int]:
    """A ROS domain that no other run on this host is using."""
    with ExitStack() as stack:
        # In random order: what a killed node leaves in shared memory can stall its successors.
        for domain in random.sample(PRIVATE_DOMAINS, len(PRIVATE_DOMAINS)):
            path = Path(tempfile.gettempdir(), f"pc3-domain-{domain}")
            try:
                lock = os.open(path, os.O_CREAT | os.O_RDONLY | os.O_NOFOLLOW, 0o644)
                stack.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                continue
            yield domain
            return
    raise Pc3Error(f"all {len(PRIVATE_DOMAINS)} private ROS domains are in use")


@contextmanager
def running(
    nodes: Sequence[NodeSpec],
    environment: Mapping[str, str],
    folder: Path,
    module: Module = own_module,
) -> Iterator[dict[str, Process]]:
    """Each node's process by its executable. Output goes to `<executable>.log` in `folder`."""
    libc = ctypes.CDLL(None)
    processes: dict[str, Process] = {}
    try:
        for node in nodes:
            parameters = folder / f"{node.executable}.yaml"
            values = {"/**": {"ros__parameters": node.parameters}}
            parameters.write_text(json.dumps(values, ensure_ascii=False), "utf-8")  # also YAML
            arguments = ["--ros-args", "--params-file", str(parameters)]
            for old, new in [("__ns", node.namespace), *node.remappings]:
                arguments += ["-r", f"{old}:={new}"]
            with (folder / f"{node.executable}.log").open("wb") as log:
                processes[node.executable] = subprocess.Popen(
                    [sys.executable, "-m", *module(node.executable), *arguments],
                    env={**os.environ, "ROS_LOG_DIR": str(folder), **environment},
                    stdout=log,
                    stderr=log,
                    # No node may outlive this process, even if it is killed.
                    preexec_fn=lambda: libc.prctl(PR_SET_PDEATHSIG, signal.SIGTERM),
                )
        yield processes
    finally:
        for process in processes.values():
            process.terminate()
            process.send_signal(signal.SIGCONT)  # a suspended node could not end
        for process in processes.values():
            try:
                process.wait(GRACE)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
        remove_abandoned()


def run_episode(nodes: Sequence[NodeSpec], module: Module = own_module) -> dict[str, Any]:
    """Run a graph whose `sim_node` stops after one episode, and return its result."""
    with tempfile.TemporaryDirectory() as name, private_domain() as domain:
        folder = Path(name)
        results = {name: folder / f"{name}.json" for name in ("sim_node", "recorder_node")}
        nodes = [
            node._replace(parameters=node.parameters | {"result": str(results[node.executable])})
            if node.executable in results
            else node
            for node in nodes
        ]
        environment = shared_memory_only() | {"ROS_DOMAIN_ID": str(domain)}
        launched = time.time()
        with running(nodes, environment, folder, module) as processes:
            while not (ended := [k for k, p in processes.items() if p.poll() is not None]):
                time.sleep(0.2)
        if results["sim_node"].exists():
            figures: dict[str, Any] = {}
            for path in filter(Path.exists, results.values()):
                figures |= json.loads(path.read_text())
            figures["startup_s"] = round(figures.pop("began") - launched, 2)
            return figures
        status = processes[ended[0]].returncode
        lines = (folder / f"{ended[0]}.log").read_text(errors="replace").splitlines()
        cause = lines[-1].removeprefix("pc3: ") if lines else "no message"
        if status == InputError.exit_status:
            raise InputError(cause)
        raise Pc3Error(f"{ended[0]} ended early with status {status}: {cause}")
