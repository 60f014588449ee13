"""The plugin's page in QGIS's options."""

from __future__ import annotations

from collections.abc import Callable

from qgis.gui import QgsFileWidget, QgsOptionsPageWidget, QgsOptionsWidgetFactory
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon
from qgis.PyQt.QtWidgets import QFormLayout, QGroupBox, QLabel, QPushButton, QVBoxLayout, QWidget

from ..processing_provider import settings
from ..processing_provider.text import tr


def _note(text: str) -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


class OptionsPage(QgsOptionsPageWidget):
    def __init__(self, parent: QWidget, status: str, run_setup: Callable[[], None]) -> None:
        super().__init__(parent)
        self._python = QgsFileWidget()
        self._python.setFilePath(settings.named_python())
        button = QPushButton(tr("Set up or check the engine…"))
        button.clicked.connect(self.apply)
        button.clicked.connect(lambda: run_setup())
        group = QGroupBox(tr("Engine"))
        form = QFormLayout(group)
        form.addRow(_note(tr("The engine is a separate Python, with PyTorch, that does the mathematics.")))
        form.addRow(tr("In use"), _note(status))
        form.addRow("", button)
        form.addRow(tr("Your own Python"), self._python)
        form.addRow("", _note(tr("Optional: one that has the packages of the plugin's resources/requirements.txt.")))
        layout = QVBoxLayout(self)
        layout.addWidget(group)
        layout.addStretch()

    def apply(self) -> None:
        settings.set_named_python(self._python.filePath())


class OptionsFactory(QgsOptionsWidgetFactory):
    def __init__(self, icon: QIcon, status: Callable[[], str], run_setup: Callable[[], None]) -> None:
        super().__init__("Spatial GNN", icon)
        self._status, self._run_setup = status, run_setup

    def createWidget(self, parent: QWidget) -> OptionsPage:
        return OptionsPage(parent, self._status(), self._run_setup)
