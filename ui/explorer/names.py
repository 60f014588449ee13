"""The explorer's tab for renaming classes."""

from __future__ import annotations

from collections.abc import Callable

from qgis.core import QgsProject, QgsVectorLayer
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QIcon, QPixmap
from qgis.PyQt.QtWidgets import QFormLayout, QLabel, QPushButton, QTableWidgetItem, QWidget

from ...algorithms.runtime.feedback import InputError
from ...processing_provider.settings import MODEL_PROPERTY
from ...processing_provider.text import tr
from .classfields import Entry, read_classes, save_names
from .table import WrappingTable

RenameInModel = Callable[[str, dict[str, str], dict[str, str]], None]
"""Takes a model file's path, the new names by class code, and likewise the names of all the layer's classes."""


class ClassNames(QWidget):
    def __init__(self, rename_in_model: RenameInModel) -> None:
        super().__init__()
        self._rename_in_model = rename_in_model
        self._layer: QgsVectorLayer | None = None
        self._entries: list[Entry] = []
        self._given: dict[str, str] = {}
        """The names saved since the layer was chosen. They go to the model at each save, as it may be chosen later."""
        self.table = WrappingTable([tr("Class"), tr("Name (double-click to change)")], wide=1)
        self.model, self.save = QgsFileWidget(), QPushButton(tr("Save names"))
        self.problem = QLabel(wordWrap=True, visible=False, textFormat=Qt.TextFormat.PlainText)
        self.model.setFilter("*.safetensors")
        self.model.setToolTip(tr("The names go into this model too, so that its later results have them."))
        self.save.clicked.connect(self._save)
        form = QFormLayout(self)
        form.addRow(self.table)
        form.addRow(tr("Model"), self.model)
        form.addRow(self.problem)
        form.addRow(self.save)

    def show_layer(self, layer: QgsVectorLayer | None) -> None:
        if layer is not self._layer:
            self._given = {}
            self.problem.hide()
            self.model.setFilePath(layer.customProperty(MODEL_PROPERTY, "") if layer else "")
        entries = read_classes(layer) if layer else []
        if (layer, entries) != (self._layer, self._entries):  # or what is being typed would be lost
            self._layer, self._entries = layer, entries
            self.table.fill([self._row(entry) for entry in entries])
        self.setEnabled(bool(entries))

    @staticmethod
    def _row(entry: Entry) -> list[QTableWidgetItem]:
        code, chip = QTableWidgetItem(entry.code), QPixmap(14, 14)
        chip.fill(QColor(entry.colour) if entry.colour else QColor(Qt.GlobalColor.transparent))
        code.setIcon(QIcon(chip))
        code.setFlags(Qt.ItemFlag.ItemIsEnabled)
        return [code, QTableWidgetItem(entry.name)]

    def _save(self) -> None:
        layer, entries, path = self._layer, self._entries, self.model.filePath()
        if layer is None:
            return
        self.table.setCurrentItem(None)  # ends any typing
        typed = [self.table.item(row, 1).text().strip() or entry.name for row, entry in enumerate(entries)]
        # A name that was changed in QGIS's own legend differs from the name field, and counts too.
        names = {
            entry.code: name
            for entry, name in zip(entries, typed)
            if name != entry.name or entry.stored not in (None, name)
        }
        layer.setCustomProperty(MODEL_PROPERTY, path)
        try:
            save_names(layer, entries, names)
        except InputError as error:
            self.problem.setText(str(error))
            self.problem.show()
            return
        self.problem.hide()
        self._given |= names
        QgsProject.instance().setDirty(True)
        if path:
            # With no name field, only the model knows which of the top tier's names have changed.
            unsure = {each.code: name for each, name in zip(entries, typed) if each.stored is None}
            top = {code: name for code, name in unsure.items() if code.isdigit() and name != code}
            self._rename_in_model(path, top | self._given, {each.code: each.name for each in entries})
