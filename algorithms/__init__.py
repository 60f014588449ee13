"""The mathematics, on arrays. Nothing here imports QGIS or Qt.

The names below are the interface from Python (docs/python.md). Each is imported when it is first used, so that
QGIS's own process, which imports this package, never loads the engine's libraries.
"""

from __future__ import annotations

import importlib
from typing import Any

_HOMES = {
    "runtime.feedback": "InputError",
    "tables.arrays": "layer",
    "tables.options": "PrepareOptions",
    "graphs.build": "graph_of with_graph",
    "graphs.graph": "Graph",
    "graphs.interchange": "to_networkx from_networkx to_pyg from_pyg",
    "graphs.options": "GraphOptions LagOptions",
    "learning.options": "Learning ClusterOptions",
    "geodemographics.estimator": "AreaClassifier",
    "learning.similaroptions": "SimilarOptions",
    "geodemographics.changeoptions": "ChangeOptions",
    "geodemographics.options": "ClassifyOptions ChooseOptions SearchOptions",
    "streets.districtoptions": "DistrictOptions",
    "streets.networkoptions": "JoiningOptions NetworkOptions MetricsOptions",
    "streets.estimator": "StreetEncoder",
    "streets.options": "TrainOptions EmbedOptions",
    "prediction.estimator": "SpatialPredictor",
    "prediction.options": "PredictOptions",
    "jobs.applymodel": "apply_classifier",
    "jobs.buildgraph": "build_graph",
    "jobs.change": "change",
    "jobs.chooseclasses": "choose_classes",
    "jobs.classify": "classify",
    "jobs.cluster": "cluster",
    "jobs.districts": "districts",
    "jobs.embedstreets": "embed_streets",
    "jobs.evaluate": "evaluate",
    "jobs.exportweights": "export_weights",
    "jobs.importweights": "import_weights",
    "jobs.predict": "predict apply_prediction",
    "jobs.prepare": "prepare",
    "jobs.profile": "profile",
    "geodemographics.profileoptions": "ProfileOptions",
    "jobs.searchdesigns": "search_designs",
    "jobs.similar": "similar",
    "jobs.spatiallag": "spatial_lag",
    "jobs.streetgraph": "street_graph",
    "jobs.streetmetrics": "street_metrics",
    "jobs.trainstreets": "train_streets",
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f".{_HOME_OF[name]}", __name__), name)


def __dir__() -> list[str]:
    return sorted(_HOME_OF)
