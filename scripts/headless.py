"""Starts QGIS with the plugin inside this Python process, for the demo, the docs, the tests and the benchmarks."""

from __future__ import annotations

import atexit
from typing import Any

from qgis.core import QgsApplication

import spatial_gnn

_running: list[Any] = []


def start() -> Any:
    """The loaded plugin."""
    if not _running:
        application = QgsApplication([], True)
        application.initQgis()
        from processing.core.Processing import Processing

        Processing.initialize()
        plugin = spatial_gnn.classFactory(None)
        plugin.initProcessing()
        _running.extend([plugin, application])
        atexit.register(application.exitQgis)
        atexit.register(plugin.unload)
    return _running[0]
