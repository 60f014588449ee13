"""Spreads compiled loops, which release the interpreter's lock, over the cores."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from .feedback import mute_progress

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

_in_pool = ContextVar("in_pool", default=False)


def cores() -> int:
    """The cores that this process may use: fewer than the machine's on a cluster, or under OMP_NUM_THREADS."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(allowed, int(asked)) if asked.isdigit() and int(asked) else allowed


def _join_pool() -> None:
    mute_progress()
    _in_pool.set(True)


def each_in_parallel(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """The outcomes in order, so that the caller can work on each while the next are made.

    Work that is itself one of several parts is done on its own thread, since the cores are already taken.
    """
    if _in_pool.get():
        yield from map(function, items)
        return
    with ThreadPoolExecutor(cores(), initializer=_join_pool) as pool:
        yield from pool.map(function, items)


def in_parallel(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    return list(each_in_parallel(function, items))


@contextmanager
def sharing_cores() -> Iterator[None]:
    """For Python code on several threads. BLAS's own threads would only get in their way, and spin as they wait.

    A thread that returns from compiled code waits for the interpreter's lock, so Python is told to hand it over often.
    """
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        sys.setswitchinterval(usual)


@contextmanager
def background(threads: int) -> Iterator[ThreadPoolExecutor]:
    """Threads for work that goes on while this one does other work. Libraries use one thread in each."""
    # scikit-learn fails on a pandas that another thread has half imported, as PyG does if pandas is installed.
    with suppress(ImportError):
        import pandas  # noqa: F401
    # Looking for the libraries can hang while another thread imports one, so it is done before the threads start.
    libraries = ThreadpoolController().select(user_api="openmp")

    def start() -> None:
        _join_pool()
        libraries.limit(limits=1)  # OpenMP keeps this for each thread

    pool = ThreadPoolExecutor(threads, initializer=start)
    with sharing_cores(), libraries.limit(limits=1):
        try:
            yield pool
        finally:
            pool.shutdown(cancel_futures=True)


def while_importing(load: Callable[[], object], work: Callable[[], Outcome]) -> Outcome:
    """What `work` gives, done on another thread while this one calls `load`, which imports a slow library.

    It is that way round because PyTorch must be imported by a thread that lasts.
    """
    with sharing_cores(), ThreadPoolExecutor(1, initializer=mute_progress) as pool:
        outcome = pool.submit(work)
        load()
        return outcome.result()
