"""A process for each core. They stay a while after their work, since starting them takes longer than a small search."""

from __future__ import annotations

import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress

from .limits import free_memory
from .threads import cores
from .uncompiled import defer_compiler

IDLE_SECONDS = 120
MOST_ON_WINDOWS = 61
"""Python refuses a larger pool there."""

_idle: dict[str, tuple[ProcessPoolExecutor, int, threading.Timer]] = {}


def _start() -> None:
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    defer_compiler()

    def die_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=die_with_parent, daemon=True).start()


def _retire() -> None:
    with suppress(KeyError):  # they have just been given more work
        _idle.pop("pool")[0].shutdown()


@contextmanager
def processes(tasks: int, bytes_each: float) -> Iterator[tuple[ProcessPoolExecutor, int]]:
    """A pool with as many processes as the tasks, the cores and the memory allow, and that number."""
    count = max(min(cores(), tasks, int(free_memory() / bytes_each)), 1)
    if sys.platform == "win32":
        count = min(count, MOST_ON_WINDOWS)
    pool, kept, timer = _idle.pop("pool", (None, 0, None))
    if timer:
        timer.cancel()
    if pool is None or kept != count:
        if pool:
            pool.shutdown()
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start)
    try:
        yield pool, count
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)  # before Python 3.11.5, waiting can hang if one has died
        raise
    timer = threading.Timer(IDLE_SECONDS, _retire)
    timer.daemon = True
    _idle["pool"] = pool, count, timer
    timer.start()
