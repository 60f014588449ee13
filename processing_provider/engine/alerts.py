"""Tells the desktop, from any thread, that a tool has found no working engine."""

from __future__ import annotations

from qgis.PyQt.QtCore import QObject, pyqtSignal


class Alerts(QObject):
    engine_needed = pyqtSignal(str)


alerts = Alerts()
