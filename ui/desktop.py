"""What the plugin adds to QGIS's window: a menu, the explorer, the options page and the prompt for an engine."""

from __future__ import annotations

import html
import shutil
from functools import partial
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingFeedback,
    QgsProcessingModelAlgorithm,
    QgsProcessingUtils,
    QgsTask,
)
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QFileDialog, QPushButton

from ..algorithms.runtime.about import ROOT
from ..algorithms.runtime.feedback import InputError
from ..processing_provider import chains
from ..processing_provider.engine import client
from ..processing_provider.engine.alerts import alerts
from ..processing_provider.engine.interpreter import find_interpreter
from ..processing_provider.monitor import Monitor
from ..processing_provider.text import tr
from ..processing_provider.tool import ICON
from .options_page import OptionsFactory

NAME = "Spatial GNN"


def _engine_status() -> str:
    try:
        return find_interpreter().path
    except InputError as error:
        return str(error)


def _rename_classes(task: QgsTask, path: str, names: dict[str, str], shown: dict[str, str]) -> bool:
    arguments = {"path": path, "names": names, "shown": shown}
    with client.borrow_worker([]) as worker:
        worker.run("learning.renaming:rename_classes", arguments, Monitor(QgsProcessingFeedback()))
    return True


class Desktop(QObject):
    def __init__(self, iface: Any) -> None:
        super().__init__()
        self._iface = iface
        self.explorer: Any = None
        self._windows: list[Any] = []
        self._tasks: list[QgsTask] = []
        self.menu = iface.pluginMenu().addMenu(QIcon(str(ICON)), NAME)
        self.menu.addAction(tr("Explore a result"), self.show_explorer)
        self.menu.addAction(tr("Open the sample data"), self.open_samples)
        copies = self.menu.addMenu(tr("Copy a chain into the modeler"))
        for path in chains.FILES:
            copies.addAction(chains.load(path).displayName(), partial(self.copy_chain, path))
        self.menu.addSeparator()
        self.menu.addAction(tr("Set up the engine…"), self.run_setup)
        self._options = OptionsFactory(QIcon(str(ICON)), _engine_status, self.run_setup)
        iface.registerOptionsWidgetFactory(self._options)
        alerts.engine_needed.connect(self._offer_setup)

    def unload(self) -> None:
        alerts.engine_needed.disconnect(self._offer_setup)
        self._iface.unregisterOptionsWidgetFactory(self._options)
        self._iface.pluginMenu().removeAction(self.menu.menuAction())
        if self.explorer:
            self.explorer.release()
            self._iface.removeDockWidget(self.explorer)
        for widget in (self.menu, self.explorer):
            if widget is not None:
                sip.delete(widget)

    def show_explorer(self) -> None:
        if self.explorer is None:
            from .explorer.dock import Explorer

            self.explorer = Explorer(self._rename_in_model, self._iface.mainWindow())
            self._iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.explorer)
        if self._iface.activeLayer():
            self.explorer.layers.setLayer(self._iface.activeLayer())
        self.explorer.setUserVisible(True)

    def open_samples(self) -> None:
        """From copies, so that an edit or a saved style never touches the plugin's own files."""
        folder = Path(QgsProcessingUtils.tempFolder(), "spatial_gnn_samples")
        if not folder.exists():
            shutil.copytree(ROOT / "resources" / "samples", folder, copy_function=shutil.copyfile)
        for name in ("midwest_counties.gpkg", "midwest_counts.csv", "coquimbo_zones.gpkg", "coquimbo_streets.gpkg"):
            self._iface.addVectorLayer(str(folder / name), Path(name).stem, "ogr").setName(Path(name).stem)

    def copy_chain(self, path: Path) -> None:
        try:
            from processing.modeler.ModelerDialog import ModelerDialog
        except ImportError:  # QGIS 4 is moving the model designer out of Python's reach
            self._save_chain(path)
            return
        model = QgsProcessingModelAlgorithm()  # with no source file, so that saving asks for a new one
        model.fromFile(str(path))
        self._windows.append(ModelerDialog.create(model))
        self._windows[-1].show()

    def _save_chain(self, path: Path) -> None:
        window = self._iface.mainWindow()
        if copy := QFileDialog.getSaveFileName(window, tr("Save a copy of the chain"), path.name, "*.model3")[0]:
            shutil.copyfile(path, copy)
            self._iface.messageBar().pushInfo(NAME, tr("Open the copy in Processing > Model Designer."))

    def run_setup(self) -> None:
        from qgis import processing

        processing.execAlgorithmDialog("spatialgnn:setup")

    def _offer_setup(self, message: str) -> None:
        bar = self._iface.messageBar()
        item, button = bar.createMessage(NAME, html.escape(message)), QPushButton(tr("Set up the engine…"))
        button.clicked.connect(self.run_setup)
        item.layout().addWidget(button)
        bar.pushWidget(item, Qgis.MessageLevel.Warning, 0)

    def _rename_in_model(self, path: str, names: dict[str, str], shown: dict[str, str]) -> None:
        def finished(error: Exception | None, _: bool = False) -> None:
            level = Qgis.MessageLevel.Warning if error else Qgis.MessageLevel.Success
            self._iface.messageBar().pushMessage(
                NAME, html.escape(str(error or tr("The names are in the model."))), level
            )

        self._tasks.append(
            QgsTask.fromFunction(tr("Renaming classes"), _rename_classes, path, names, shown, on_finished=finished)
        )
        QgsApplication.taskManager().addTask(self._tasks[-1])
