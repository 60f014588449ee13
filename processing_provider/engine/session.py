"""A run's use of the engine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .client import Worker, borrow_worker

if TYPE_CHECKING:
    from ..monitor import Monitor


class Engine:
    """Runs the jobs of one run of a tool, in a worker that it has to itself."""

    def __init__(self, worker: Worker, monitor: Monitor) -> None:
        self._worker, self._monitor = worker, monitor

    def run(self, job: str, arguments: dict[str, Any], *, report: bool = False) -> Any:
        """The result of a function of `algorithms`, given as "module:name"."""
        if not self._worker.alive:  # it gave up waiting while a slow layer was read
            self._worker.restart()
        return self._worker.run(job, arguments, self._monitor, report=report)


@contextmanager
def start_engine(modules: Sequence[str], monitor: Monitor) -> Iterator[Engine]:
    """An engine that starts importing `modules` at once."""
    with borrow_worker(modules) as worker:
        yield Engine(worker, monitor)


def warm_up(modules: Sequence[str]) -> None:
    """Have a worker import `modules` and wait for the next run. This returns at once."""
    with borrow_worker(modules):
        pass
