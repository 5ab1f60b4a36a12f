"""Our matrices are small, so one thread a process is fastest. It also makes results repeatable."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

MOST_THREADS = 16


def use_one_thread() -> None:
    """For a program's entry point, before it imports NumPy, OpenCV or torch."""
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")


def in_parallel[Job, Result](
    make: Callable[[], Callable[[Job], Result]], jobs: Iterable[Job]
) -> Iterator[Result]:
    """Each job's result, in order. There is a thread for each core, with a worker of its own.

    Only as many jobs as threads are taken ahead, so that they need not all fit in memory.
    """
    count, own = min(len(os.sched_getaffinity(0)), MOST_THREADS), threading.local()

    def run(job: Job) -> Result:
        worker: Callable[[Job], Result] = vars(own).get("worker") or make()
        own.worker = worker
        return worker(job)

    with ThreadPoolExecutor(count) as pool:
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(pool.submit(run, job))
            if len(running) > count:
                yield running.popleft().result()
        yield from (future.result() for future in running)
