"""Keeping two topics in order, which DDS does not do, so that lock-step runs repeat exactly."""

from collections.abc import Callable

from rclpy.node import Node

from pc3_ros.common.parameters import declare


class Turns:
    """In lock-step, holds back each input until the one before it has been answered.

    The simulator only steps once it has seen that answer, so it is already on its way.
    """

    def __init__(self, node: Node) -> None:
        self.enabled = declare(node, "lockstep", False, "Take turns with a lock-step simulator")
        self._handled = self._answered = 0
        self._held: tuple[int, Callable[[], None]] | None = None

    def take(self, stamp: int, handle: Callable[[], None]) -> None:
        self._release()  # its answer is not coming
        self._held = stamp, handle
        if not self.enabled or self._answered >= self._handled:
            self._release()

    def answered(self, stamp: int | None) -> None:
        self._answered = stamp or self._answered
        if self._answered >= self._handled:
            self._release()

    def _release(self) -> None:
        if self._held:
            (self._handled, handle), self._held = self._held, None
            handle()
