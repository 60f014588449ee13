"""Reads the names and colours that a layer's style gives its classes."""

from __future__ import annotations

from qgis.core import QgsCategorizedSymbolRenderer, QgsVectorLayer

from ...algorithms.tables.data import Categories
from ..source import text_of


def legend_of(layer: QgsVectorLayer | None) -> Categories | None:
    """The layer's categories, if it is styled by a field. Call this on the main thread."""
    if layer is not None and layer.project() is None and layer.providerType() == "ogr":
        # Processing opens a file without the style that is saved in it.
        layer = QgsVectorLayer(layer.source(), "", "ogr")
    renderer = layer.renderer() if layer is not None else None
    if not isinstance(renderer, QgsCategorizedSymbolRenderer):
        return None
    categories = [category for category in renderer.categories() if category.symbol()]
    return Categories(
        renderer.classAttribute().strip('"'),
        [text_of(category.value()) for category in categories],
        [category.label().strip() for category in categories],
        [category.symbol().color().name() for category in categories],
    )
