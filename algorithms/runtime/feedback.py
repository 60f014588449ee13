"""How a job speaks to its caller: errors, the standard logger and progress."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger("spatial_gnn")

_span: ContextVar[tuple[float, float]] = ContextVar("span", default=(0.0, 1.0))


class InputError(ValueError):
    """Something that the user can mend. The message names the cause and the remedy.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> try:
    ...     sg.ClassifyOptions.of(classes=1)
    ... except sg.InputError as error:
    ...     print(error)
    CLASSES must be at least 2, not 1.
    """


def progress(done: float) -> None:
    """Report how much of the current stage is done, from 0 to 1."""
    start, width = _span.get()
    if width:
        log.debug("%.0f%% done", 100 * (start + width * done), extra={"progress": start + width * done})


def mute_progress() -> None:
    """Report no progress from this thread, whose work is one part among several that run at once."""
    _span.set((0.0, 0.0))


@contextmanager
def stage(first: float, last: float) -> Iterator[None]:
    """Make the progress reported inside fill the stretch from `first` to `last` of the enclosing stage."""
    start, width = _span.get()
    token = _span.set((start + width * first, width * (last - first)))
    try:
        yield
        progress(1.0)
    finally:
        _span.reset(token)


def listed(names: Sequence[object], most: int = 6) -> str:
    """Quoted names for a message: 'a', 'b' and 3 more."""
    shown = ", ".join(f"'{name}'" for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
