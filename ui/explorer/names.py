"""The explorer's tab for renaming classes."""

from __future__ import annotations

import re
from collections.abc import Callable

from qgis.core import QgsCategorizedSymbolRenderer, QgsProject, QgsVectorLayer
from qgis.gui import QgsFileWidget
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QIcon, QPixmap
from qgis.PyQt.QtWidgets import QFormLayout, QListWidget, QListWidgetItem, QPushButton, QWidget

from ...processing_provider.outputs.styles import store_style
from ...processing_provider.settings import MODEL_PROPERTY
from ...processing_provider.text import tr
from ...processing_provider.values import is_null

RenameInModel = Callable[[str, dict[str, str]], None]
"""Takes a model file's path, and the new name of each class by its number."""


def _categories(layer: QgsVectorLayer | None) -> dict[int, str]:
    """The value of each class in the layer's style, by its place there. Empty unless the layer is styled by class."""
    renderer = layer.renderer() if layer else None
    if (
        not layer
        or not isinstance(renderer, QgsCategorizedSymbolRenderer)
        or layer.fields().indexOf(renderer.classAttribute()) < 0
    ):
        return {}
    values = {place: category.value() for place, category in enumerate(renderer.categories())}
    return {place: str(value) for place, value in values.items() if not is_null(value) and value != ""}


class ClassNames(QWidget):
    def __init__(self, rename_in_model: RenameInModel) -> None:
        super().__init__()
        self._rename_in_model = rename_in_model
        self._layer: QgsVectorLayer | None = None
        self.list, self.model, self.save = QListWidget(), QgsFileWidget(), QPushButton(tr("Save names"))
        self.list.setToolTip(tr("Double-click a class to rename it."))
        self.model.setFilter("*.safetensors")
        self.model.setToolTip(tr("The names go into this model too, so that its later results have them."))
        self.save.clicked.connect(self._save)
        form = QFormLayout(self)
        form.addRow(self.list)
        form.addRow(tr("Model"), self.model)
        form.addRow(self.save)

    def show_layer(self, layer: QgsVectorLayer | None) -> None:
        self._layer = layer
        self.list.clear()
        for place, value in _categories(layer).items():
            category, chip = layer.renderer().categories()[place], QPixmap(14, 14)  # type: ignore[union-attr]
            chip.fill(category.symbol().color())
            item = QListWidgetItem(QIcon(chip), re.sub(f"^{re.escape(value)}: ", "", category.label()), self.list)
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
            item.setToolTip(tr("Class {}").format(value))
        self.model.setFilePath(layer.customProperty(MODEL_PROPERTY, "") if layer else "")
        self.setEnabled(self.list.count() > 0)

    def _save(self) -> None:
        layer, classes, path = self._layer, _categories(self._layer), self.model.filePath()
        if layer is None or len(classes) != self.list.count():
            return
        names = {value: self.list.item(row).text().strip() for row, value in enumerate(classes.values())}
        renderer = layer.renderer().clone()
        for place, value in classes.items():
            renderer.updateCategoryLabel(place, value if names[value] in ("", value) else f"{value}: {names[value]}")
        layer.setCustomProperty(MODEL_PROPERTY, path)
        layer.setRenderer(renderer)
        if layer.dataProvider().storageType() == "GPKG":
            store_style(layer)
        QgsProject.instance().setDirty(True)
        if path:
            self._rename_in_model(path, names)
