"""The modeler chains that come with the plugin."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback, QgsProcessingModelAlgorithm

from ..algorithms.runtime.about import ROOT
from .text import tr

FILES = sorted((ROOT / "resources" / "chains").glob("*.model3"))
TITLE, OUTPUT_TITLE = "TITLE", "TITLE of {}"
"""Keys in a chain's help. A model's name and its outputs' names are ids too, so the words for users are kept there."""


class Chain(QgsProcessingModelAlgorithm):
    def displayName(self) -> str:
        return tr(self.helpContent()[TITLE])

    def createInstance(self) -> Chain:
        return load(Path(self.sourceFilePath()))

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        titles = {each.name(): each.description() for each in self.destinationParameterDefinitions()}
        for layer in context.layersToLoadOnCompletion():
            details = context.layerToLoadOnCompletionDetails(layer)
            details.name = titles.get(details.name, details.name)
        return {}


def load(path: Path) -> Chain:
    chain = Chain()
    chain.fromFile(str(path))
    chain.setSourceFilePath(str(path))
    for parameter in chain.destinationParameterDefinitions():
        title = tr(chain.helpContent()[OUTPUT_TITLE.format(parameter.name())])
        parameter.setDescription(title)
        chain.outputDefinition(parameter.name()).setDescription(title)
    return chain
