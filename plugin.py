"""Adds the plugin to QGIS, and takes it away again."""

from __future__ import annotations

from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import QCoreApplication, QLocale, QTranslator

from .algorithms.runtime.about import ROOT
from .processing_provider.engine import client
from .processing_provider.provider import Provider


class Plugin:
    def __init__(self, iface: Any) -> None:
        self._iface = iface  # None under qgis_process
        self._provider: Provider | None = None
        self.desktop: Any = None
        self._translator = QTranslator()
        if self._translator.load(
            QLocale(QgsApplication.locale()), "spatial_gnn", "_", str(ROOT / "resources" / "i18n")
        ):
            QCoreApplication.installTranslator(self._translator)

    def initProcessing(self) -> None:
        if self._provider is None:
            self._provider = Provider()
            QgsApplication.processingRegistry().addProvider(self._provider)
            self._provider.expect_command(QCoreApplication.arguments())
            # A chain can find its steps, and so its own outputs, only once the provider is registered.
            self._provider.refreshAlgorithms()

    def initGui(self) -> None:
        from .ui.desktop import Desktop

        self.initProcessing()
        self.desktop = Desktop(self._iface)

    def unload(self) -> None:
        if self.desktop is not None:
            self.desktop.unload()
        if self._provider is not None:
            QgsApplication.processingRegistry().removeProvider(self._provider)
        self.desktop = self._provider = None
        QCoreApplication.removeTranslator(self._translator)
        client.stop_all()
