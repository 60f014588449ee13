"""The mathematics, on arrays. Nothing here imports QGIS or Qt.

The names below are the interface from Python (docs/python.md). Each is imported when it is first used, so that
QGIS's own process, which imports this package, never loads the engine's libraries.
"""

from __future__ import annotations

import importlib
from typing import Any

_HOMES = {
    "arrays": "layer graph_of with_graph",
    "feedback": "InputError",
    "options": "Learning",
    "graphs.graph": "Graph",
    "graphs.options": "GraphOptions",
    "graphs.interchange": "to_networkx from_networkx to_pyg from_pyg",
    "graphs.build": "build_graph",
    "graphs.weights": "import_weights export_weights",
    "geodemographics.options": "ClassifyOptions ChooseOptions SearchOptions PrepareOptions",
    "geodemographics.prepare": "prepare",
    "geodemographics.classify": "classify apply_classifier",
    "geodemographics.choose": "choose_classes",
    "geodemographics.search": "search_designs",
    "geodemographics.evaluate": "evaluate",
    "geodemographics.cluster": "cluster",
    "learning.options": "ClusterOptions",
    "streets.options": "NetworkOptions TrainOptions EmbedOptions MetricsOptions",
    "streets.network": "street_graph",
    "streets.train": "train_streets",
    "streets.embed": "embed_streets",
    "streets.metrics": "street_metrics",
    "prediction.options": "LagOptions PredictOptions",
    "prediction.lag": "spatial_lag",
    "prediction.predict": "predict apply_prediction",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOME_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_HOME_OF)
