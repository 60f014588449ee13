"""Runs work on a Dask cluster."""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import starmap
from typing import Any, TypeVar

from .feedback import InputError, log

Outcome = TypeVar("Outcome")
Runner = Callable[[Callable[..., Outcome], Iterable[tuple[Any, ...]]], Iterator[Outcome]]
"""As `itertools.starmap`, which is the runner that uses this machine."""

CONNECT_SECONDS = 10
RETRIES = 2


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Dask's client for a scheduler."""
    try:
        import distributed
    except ImportError as error:
        raise InputError("A SCHEDULER needs Dask. Install dask[distributed] in the engine.") from error
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}'. Check the address, and that it is running."
        ) from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        log.info(f"The cluster now has {len(client.nthreads())} workers.")
        yield client


@contextmanager
def explaining_failures(afterwards: str) -> Iterator[None]:
    """Goes around calls to a cluster. `afterwards` ends a sentence on what to do once a failed cluster is mended."""
    from distributed import KilledWorker

    try:
        yield
    except (KilledWorker, CancelledError, ImportError, RuntimeError) as error:
        raise InputError(
            f"The cluster failed: {error}. Check that every node has this version of Spatial GNN installed, "
            f"then {afterwards}."
        ) from error


@contextmanager
def runner(address: str) -> Iterator[Runner[Any]]:
    """What runs a function on each tile's arguments: on a scheduler's cluster, or with no `address`, here."""
    if not address:
        yield starmap
        return
    afterwards = "run the tool again"
    with connected(address) as client:

        def run(function: Callable[..., Outcome], tiles: Iterable[tuple[Any, ...]]) -> Iterator[Outcome]:
            # Only enough are sent ahead to keep the cluster busy, since this machine holds each until it is done.
            sent: deque[Any] = deque()
            for arguments in tiles:
                with explaining_failures(afterwards):
                    sent.append(client.submit(function, *arguments, pure=False, retries=RETRIES))
                    if len(sent) > max(sum(client.nthreads().values()), 1):
                        yield sent.popleft().result()
            with explaining_failures(afterwards):
                while sent:
                    yield sent.popleft().result()

        yield run
