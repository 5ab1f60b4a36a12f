"""Writing a bag on a thread of its own, so that a slow disk never holds up the messages."""

import queue
import threading
import time
from collections.abc import Callable

from pc3.bags.types import IMAGES
from pc3.bags.writer import BagWriter, Entry
from pc3.support.errors import InputError

BACKLOG = 256 * 2**20  # bytes that may wait for the disk
FRAMES_SHARE = 0.9  # of that; frames are dropped first, so that the rest stays whole
FLUSH_PERIOD = 0.25  # seconds, and so the most that a kill loses


class Recorder:
    def __init__(self, writer: BagWriter, backlog: int = BACKLOG) -> None:
        self.written = self.dropped = 0
        self.unreadable = ""  # why a message could not be made smaller, and was left out
        self.failure = ""  # why it has stopped writing
        self._writer, self._backlog = writer, backlog
        self._taken = self._done = 0  # bytes; each is written by one thread only
        self._queue: queue.SimpleQueue[tuple[Entry, Callable[[], Entry] | None] | None] = (
            queue.SimpleQueue()
        )
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def offer(self, entry: Entry, smaller: Callable[[], Entry] | None = None) -> None:
        """`smaller` is called on the writing thread, for what is to be written in its place."""
        room = self._backlog * (FRAMES_SHARE if entry.kind in IMAGES else 1)
        if self.failure or self._taken - self._done + len(entry.data) > room:
            self.dropped += 1
        else:
            self._taken += len(entry.data)
            self._queue.put((entry, smaller))

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        try:
            while self._write_until(time.monotonic() + FLUSH_PERIOD):
                self._writer.flush()
            self._writer.close(dropped=self.dropped)
        except OSError as error:
            self.failure = f"cannot write {self._writer.path}: {error.strerror}"
            self._writer.abandon()

    def _write_until(self, deadline: float) -> bool:
        """Returns whether more may come."""
        while (left := deadline - time.monotonic()) > 0:
            try:
                item = self._queue.get(timeout=left)
            except queue.Empty:
                break
            if item is None:
                return False
            entry, smaller = item
            try:
                self._writer.write(smaller() if smaller else entry)
                self.written += 1
            except InputError as error:
                self.unreadable = str(error)
            self._done += len(entry.data)
        return True
