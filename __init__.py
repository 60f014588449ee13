"""Spatial GNN: graph neural networks for geographers, as a QGIS Processing provider."""

from __future__ import annotations

from typing import Any


def classFactory(iface: Any) -> Any:
    """QGIS's entry point. The import is inside so that `algorithms` can be used without QGIS."""
    from .plugin import Plugin

    return Plugin(iface)
