"""A result layer's numbers and colours, read in the background, and the arithmetic that the explorer does on them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from qgis.core import (
    Qgis,
    QgsExpressionContext,
    QgsExpressionContextUtils,
    QgsFeatureRequest,
    QgsRenderContext,
    QgsTask,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ...algorithms.tables.moments import known_mean, mean_and_spread, z_scores
from ...algorithms.tables.similarity import (
    describing_fields,
    distances_to,
    embeddings_among,
    most_alike,
    street_form_fields,
)
from ...processing_provider.provenance import Provenance
from ...processing_provider.values import floats

BLOCK_ROWS = 500
HIDDEN = 0
"""The colour of a feature that the map doesn't draw."""


@dataclass(frozen=True)
class Points:
    """A row for each feature. `values` has a column for each of `names`; `colours` are ARGB.

    `inputs` are the variables that the layer was made from, if it says.
    """

    ids: np.ndarray
    names: list[str]
    titles: list[str]
    values: np.ndarray
    colours: np.ndarray
    inputs: list[str]

    def _columns(self, names: list[str]) -> list[int]:
        return [self.names.index(name) for name in names]

    @cached_property
    def variables(self) -> list[int]:
        """The columns that describe a place, as against ids, classes and embeddings."""
        return self._columns(describing_fields(self.names))

    @cached_property
    def embeddings(self) -> dict[str, list[int]]:
        """The columns of each embedding, the last written first."""
        return {stem: self._columns(names) for stem, names in embeddings_among(self.names).items()}

    @cached_property
    def street_form(self) -> list[int]:
        """The columns of the embedding of street places, unless the layer was made from variables of its own."""
        return [] if self.inputs else self._columns(street_form_fields(self.names))

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and standard deviation."""
        return mean_and_spread(self.values)

    @cached_property
    def space(self) -> np.ndarray:
        """What the plot shows: the newest embedding, or else the z-scored variables."""
        values = self.values[:, next(iter(self.embeddings.values()), self.variables)]
        return values - known_mean(values) if self.embeddings else np.nan_to_num(z_scores(values))

    @cached_property
    def components(self) -> np.ndarray:
        """The first two principal components of `space`."""
        known, found = np.nan_to_num(self.space), np.zeros((len(self.ids), 2), np.float32)
        axes = np.linalg.eigh(known.T @ known)[1][:, ::-1][:, :2]
        found[:, : axes.shape[1]] = self.space @ axes
        return found

    def rows_of(self, ids: list[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(self.ids, np.array(ids, np.int64)))

    def profile(self, rows: np.ndarray) -> list[tuple[str, float, float, float]]:
        """Each variable's mean in `rows`, its mean overall, and the gap in standard deviations, widest first."""
        columns = self.variables or list(range(len(self.names)))
        means, spreads = (moment[columns] for moment in self.moments)
        chosen = known_mean(self.values[rows[:: len(rows) // 20_000 + 1]])[columns]
        gaps = np.nan_to_num((chosen - means) / np.where(spreads > 0, spreads, np.inf))
        return [
            (self.titles[columns[i]], chosen[i], means[i], gaps[i]) for i in np.argsort(-np.abs(gaps), kind="stable")
        ]

    def most_like(self, rows: np.ndarray, count: int, embedding: bool) -> np.ndarray:
        """The other rows that are most like `rows`, as the tool `similar` ranks them."""
        if embedding:
            values = self.values[:, self.street_form or next(iter(self.embeddings.values()))]
        else:
            values = self.values[:, self._columns(self.inputs) or self.variables]
        return most_alike(distances_to(values, values[rows], embedding=embedding)[0], rows)[:count]


class ReadPoints(QgsTask):
    """Reads a snapshot of a layer, so the layer itself may change or go meanwhile."""

    def __init__(self, layer: QgsVectorLayer) -> None:
        super().__init__(layer.name(), QgsTask.Flag.CanCancel | QgsTask.Flag.CancelWithoutPrompt | QgsTask.Flag.Hidden)
        self._source, self._fields = QgsVectorLayerFeatureSource(layer), layer.fields()
        self._inputs = Provenance.of(layer).variables
        self._renderer = layer.renderer().clone() if layer.renderer() else None
        self._context = QgsRenderContext()
        self._context.setExpressionContext(
            QgsExpressionContext(QgsExpressionContextUtils.globalProjectLayerScopes(layer))
        )
        self.points: Points | None = None

    def run(self) -> bool:
        fields, renderer, context = self._fields, self._renderer, self._context
        numeric = [index for index, field in enumerate(fields) if field.isNumeric()]
        request = QgsFeatureRequest().setFlags(Qgis.FeatureRequestFlag.NoGeometry)
        ids, colours, blocks = [], [], []
        rows: list[list[object]] = []

        def flush() -> None:
            columns = list(zip(*rows))
            blocks.append(np.array([floats(columns[index]) for index in numeric], np.float32).T)
            rows.clear()

        if renderer is None or not numeric:
            return False
        renderer.startRender(context, fields)
        try:
            for feature in self._source.getFeatures(request):
                context.expressionContext().setFeature(feature)
                symbols = renderer.originalSymbolsForFeature(feature, context)
                colours.append(symbols[0].color().rgb() if symbols else HIDDEN)
                ids.append(feature.id())
                rows.append(feature.attributes())
                if len(rows) == BLOCK_ROWS:
                    flush()
                    if self.isCanceled():
                        return False
        finally:
            renderer.stopRender(context)
        if rows:
            flush()
        if not ids:
            return False
        values = np.concatenate(blocks)
        values[np.isinf(values)] = np.nan
        names, titles = [fields.at(i).name() for i in numeric], [fields.at(i).displayName() for i in numeric]
        inputs = list(self._inputs) if set(self._inputs) <= set(names) else []
        self.points = Points(np.array(ids, np.int64), names, titles, values, np.array(colours, np.uint32), inputs)
        return self.points.components is not None  # worked out here, off the main thread
