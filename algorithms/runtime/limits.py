"""Refuses work that can't fit in memory before any of it is allocated."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from pathlib import Path

import psutil

from .feedback import InputError

CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def free_memory() -> int:
    """Bytes that this process can still take, within any limit set by `ulimit` or a container."""
    used = psutil.Process().memory_info()
    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        for limit, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            cap = psutil.Process().rlimit(limit)[0]
            if cap != psutil.RLIM_INFINITY:
                room.append(cap - taken)
        for path in CONTAINER_LIMITS:
            with contextlib.suppress(OSError, ValueError):
                room.append(int(Path(path).read_text()) - used.rss)
    return max(0, min(room))


def give_back() -> None:
    """Return freed memory to the system. glibc keeps what small things once held, and large arrays can't reuse it."""
    if sys.platform == "linux":
        with contextlib.suppress(AttributeError):  # another C library
            ctypes.CDLL(None).malloc_trim(0)


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise unless `size` bytes are free. `what` is the subject of a sentence; `remedy` is a whole one."""
    if size > 2**27:
        give_back()
    if size > 2**24 and size > (free := free_memory()):
        raise InputError(f"{what} would need about {size / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB is free. {remedy}")
