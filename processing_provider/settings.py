"""What the plugin keeps in QGIS's settings and on layers."""

from __future__ import annotations

from qgis.core import QgsSettings

PYTHON_KEY = "spatial_gnn/python"
MODEL_PROPERTY = "spatial_gnn/model"
"""The custom property in which a result layer holds the path of its classes' model."""


def named_python() -> str:
    return str(QgsSettings().value(PYTHON_KEY, "") or "")


def set_named_python(path: str) -> None:
    QgsSettings().setValue(PYTHON_KEY, path)
