"""Worker processes that end with the program that started them, however it ends."""

import os
import threading
import time
from contextlib import AbstractContextManager

POLL = 0.2  # seconds


def tied_workers() -> AbstractContextManager[object]:
    """For joblib's workers in this block. By themselves, they outlive a killed parent."""
    from joblib import parallel_config  # an extra, which a robot does without

    config: AbstractContextManager[object] = parallel_config(
        "loky", initializer=_follow, initargs=(os.getpid(),)
    )
    return config


def _follow(parent: int) -> None:
    """Linux's parent-death signal would not do: it comes when the spawning thread ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(POLL)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
