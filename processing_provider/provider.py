"""Lists the tools."""

from __future__ import annotations

from collections.abc import Sequence

from qgis.core import QgsApplication, QgsProcessingProvider
from qgis.PyQt.QtGui import QIcon

from ..algorithms.runtime.about import VERSION
from . import chains
from .tool import ICON, Tool
from .tools.applymodel import ApplyModel
from .tools.buildgraph import BuildGraph
from .tools.change import Change
from .tools.chooseclasses import ChooseClasses
from .tools.classify import Classify
from .tools.cluster import Cluster
from .tools.districts import Districts
from .tools.embedstreets import EmbedStreets
from .tools.evaluate import Evaluate
from .tools.exportweights import ExportWeights
from .tools.importweights import ImportWeights
from .tools.predict import Predict
from .tools.prepare import Prepare
from .tools.profile import Profile
from .tools.searchdesigns import SearchDesigns
from .tools.setup import Setup
from .tools.similar import Similar
from .tools.spatiallag import SpatialLag
from .tools.streetgraph import StreetGraph
from .tools.streetmetrics import StreetMetrics
from .tools.trainstreets import TrainStreets

TOOLS = (
    BuildGraph,
    StreetGraph,
    ImportWeights,
    ExportWeights,
    SpatialLag,
    Prepare,
    Classify,
    ChooseClasses,
    SearchDesigns,
    Evaluate,
    Profile,
    Change,
    TrainStreets,
    EmbedStreets,
    StreetMetrics,
    Districts,
    Cluster,
    Similar,
    Predict,
    ApplyModel,
    Setup,
)


class Provider(QgsProcessingProvider):
    def id(self) -> str:
        return "spatialgnn"

    def name(self) -> str:
        return "Spatial GNN"

    def versionInfo(self) -> str:
        return VERSION

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def svgIconPath(self) -> str:
        return str(ICON)

    def expect_command(self, words: Sequence[str]) -> None:
        """If these are the words of a `qgis_process` command that runs a tool, start the engine while QGIS loads."""
        for verb, name in zip(words, words[1:]):
            if verb == "run" and name.startswith(f"{self.id()}:"):
                tool = self.algorithm(name.partition(":")[2])
                if isinstance(tool, Tool):
                    tool.expect_run()

    def loadAlgorithms(self) -> None:
        for tool in TOOLS:
            self.addAlgorithm(tool())
        if QgsApplication.processingRegistry().providerById(self.id()):
            for path in chains.FILES:
                self.addAlgorithm(chains.load(path))
