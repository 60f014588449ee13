"""Spreads compiled loops, which release the interpreter's lock, over the cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def cores() -> int:
    """The cores that this process may use: fewer than the machine's on a cluster, or under OMP_NUM_THREADS."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return min(allowed, int(asked)) if asked.isdigit() and int(asked) else allowed


def each_in_parallel(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """The outcomes in order, so that the caller can work on each while the next are made."""
    with ThreadPoolExecutor(cores()) as pool:
        yield from pool.map(function, items)


def in_parallel(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    return list(each_in_parallel(function, items))
