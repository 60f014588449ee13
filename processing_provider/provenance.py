"""What a result layer records of how it was made, in its metadata, for later tools and the explorer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from qgis.core import QgsLayerMetadata, QgsMapLayer

TOOL, VARIABLES = "spatial_gnn:tool", "spatial_gnn:variables"


@dataclass(frozen=True)
class Provenance:
    """The id of the tool that made a layer, and the fields that it took as variables. Both are empty if unknown."""

    tool: str = ""
    variables: Sequence[str] = ()

    @classmethod
    def of(cls, layer: QgsMapLayer) -> Provenance:
        metadata = layer.metadata()
        return cls("".join(metadata.keywords(TOOL)), metadata.keywords(VARIABLES))

    def metadata(self, history: str) -> QgsLayerMetadata:
        metadata = QgsLayerMetadata()
        metadata.addHistoryItem(history)
        metadata.addKeywords(TOOL, [self.tool])
        if self.variables:
            metadata.addKeywords(VARIABLES, list(self.variables))
        return metadata
