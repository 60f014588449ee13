"""The modeler chains that come with the plugin."""

from __future__ import annotations

from pathlib import Path

from qgis.core import QgsProcessingModelAlgorithm

from ..algorithms.runtime.about import ROOT
from .text import tr

FILES = sorted((ROOT / "resources" / "chains").glob("*.model3"))


def title(name: str) -> str:
    return tr(name.replace("_", " ").capitalize())


class Chain(QgsProcessingModelAlgorithm):
    """A model's name is its id too, so it has no spaces; the toolbox shows it as words."""

    def displayName(self) -> str:
        return title(self.name())


def load(path: Path) -> Chain:
    chain = Chain()
    chain.fromFile(str(path))
    chain.setSourceFilePath(str(path))
    return chain
