"""Keeps the outcome of some slow work, for a second run that would only do the same work again."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any, TypeVar

from .feedback import log
from .transport import fingerprint

Outcome = TypeVar("Outcome")


class _Recorder(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.INFO)
        self.records: list[logging.LogRecord] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.records.append(record)


class Memo:
    """The last outcome, with what was logged as it was made, so that a second run gives the same warnings."""

    def __init__(self) -> None:
        self._last: tuple[object, Any, list[logging.LogRecord]] | None = None

    def get(self, inputs: object, work: Callable[[], Outcome]) -> Outcome:
        """What `work` gives. It must depend on nothing but `inputs`, which are values that a job could be sent."""
        if self._last and fingerprint(self._last[0]) == fingerprint(inputs):
            for record in self._last[2]:
                log.handle(record)
            return self._last[1]  # type: ignore[no-any-return]
        self._last, recorder = None, _Recorder()
        log.addHandler(recorder)
        try:
            outcome = work()
        finally:
            log.removeHandler(recorder)
        self._last = inputs, outcome, recorder.records
        return outcome


_between_runs: Memo | None = None


def keep_between_runs() -> None:
    """Forget the last run, and remember from now on. Only the worker does this."""
    global _between_runs
    _between_runs = Memo()


def between_runs(inputs: object, work: Callable[[], Outcome]) -> Outcome:
    """As `Memo.get`, from one run of a tool to the next."""
    return _between_runs.get(inputs, work) if _between_runs else work()
