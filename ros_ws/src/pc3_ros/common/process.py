"""The life of a node's process."""

import ctypes
import gc
import re
import signal
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack

import cv2
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from pc3.support.errors import InputError, Pc3Error
from pc3_ros.common import middleware
from pc3_ros.common.parameters import check_spelling

ENDING = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT
SUSPENDING = signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU  # a terminal sends them to a whole job


class Finished(Exception):
    """Raised from a callback to end the process normally."""


def spin(make_nodes: Callable[[], Iterable[Node]], linger: float = 0, frames: bool = True) -> int:
    """Run nodes until `linger` seconds after a signal, and return the exit status.

    A process on the command path gives `frames=False`, so that no frozen peer can stall it.

    Each node's `close`, if it has one, is then called with the reason. Its `suspend` is called
    likewise before a terminal stops the process.
    The signals are ours rather than rclpy's, which would shut the context down before the
    command node could publish the safe value.
    """
    received: list[int] = []
    starting = False

    def on_signal(number: int, _: object) -> None:
        received.append(number)
        if starting and len(received) == 1:  # which may take a minute of compiling
            raise Finished

    for number in ENDING:
        signal.signal(number, on_signal)
    cv2.setNumThreads(0)
    _keep_freed_memory()
    try:
        middleware.prepare(frames)
        _join_ros()
        with ExitStack() as stack:
            stack.callback(rclpy.shutdown)
            executor = SingleThreadedExecutor()
            starting = True
            for node in make_nodes():
                stack.callback(node.destroy_node)
                executor.add_node(node)
            starting = False
            stack.callback(executor.shutdown)
            for node in executor.get_nodes():
                stack.callback(_close, node, received)  # before any is destroyed
            check_spelling(executor.get_nodes())
            gc.freeze()  # a full collection of all that was imported takes several periods
            stack.callback(gc.unfreeze)  # or a lifecycle node's shared memory is never released
            suspension = _Suspension(executor.get_nodes())
            while not received:
                executor.spin_once()  # every node has a steady timer, so this returns
                suspension.carry_out()
            deadline = time.monotonic() + linger
            while time.monotonic() < deadline:
                executor.spin_once(linger)
    except Finished:
        pass
    except Pc3Error as error:
        print(f"pc3: {error}", file=sys.stderr)
        return error.exit_status
    return 0


class _Suspension:
    """Puts off Ctrl-Z until the nodes that drive a motor have made it safe."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._hooks = [node.suspend for node in nodes if hasattr(node, "suspend")]
        self._cause = ""
        for number in (*SUSPENDING, signal.SIGCONT) if self._hooks else ():
            signal.signal(number, self._on_signal)

    def carry_out(self) -> None:
        if cause := self._cause:
            for hook in self._hooks:
                hook(cause)
            if self._cause:  # or it has been told to continue meanwhile
                self._cause = ""
                signal.raise_signal(signal.SIGSTOP)

    def _on_signal(self, number: int, _: object) -> None:
        self._cause = "" if number == signal.SIGCONT else f"got {signal.Signals(number).name}"


def _join_ros() -> None:
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # an argument or a parameter file that it cannot parse
        raise InputError(re.sub(r", at \S+|\s*\n\s*", " ", str(error)).strip()) from None


def _close(node: Node, received: list[int]) -> None:
    if close := getattr(node, "close", None):
        close(f"got {signal.Signals(received[0]).name}" if received else "failed")


def _keep_freed_memory() -> None:
    """Or glibc may give each copy of a large frame back to the kernel, and fault it in again."""
    trim_threshold, mmap_threshold = -1, -3
    libc = ctypes.CDLL(None)
    libc.mallopt(trim_threshold, 256 * 2**20)
    libc.mallopt(mmap_threshold, 32 * 2**20)
