"""A run's line to the user: the log, the progress bar and the Cancel button."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from qgis.core import QgsApplication, QgsProcessingFeedback
from qgis.PyQt.QtCore import QCoreApplication

from ..algorithms.runtime.feedback import InputError
from .passwords import scrub
from .text import tr

Item = TypeVar("Item")


class Monitor:
    def __init__(self, feedback: QgsProcessingFeedback) -> None:
        self.feedback = feedback
        # qgis_process runs tools on its main thread, and only hears Ctrl+C when events are processed.
        self._pump = QgsApplication.platform() == "qgis_process"

    def info(self, message: str) -> None:
        self.feedback.pushInfo(scrub(message))

    def warn(self, message: str) -> None:
        self.feedback.pushWarning(scrub(message))

    def progress(self, done: float) -> None:
        """Show the job's progress, leaving the bar's ends for reading and writing."""
        self.feedback.setProgress(5 + 85 * done)

    def check(self) -> None:
        """Raise if the user has cancelled. Returning normally would let qgis_process exit with 0."""
        if self._pump:
            QCoreApplication.processEvents()
        if self.feedback.isCanceled():
            raise InputError(tr("Cancelled. Nothing was written."))

    def watch(self, items: Iterable[Item], every: int = 500) -> Iterator[Item]:
        for count, item in enumerate(items):
            if count % every == 0:
                self.check()
            yield item
