"""Words for the user."""

from __future__ import annotations

from qgis.PyQt.QtCore import QCoreApplication


def tr(text: str) -> str:
    return str(QCoreApplication.translate("SpatialGNN", text))
