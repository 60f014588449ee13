"""Picks out a layer's example features, by its selection or by an expression."""

from __future__ import annotations

from typing import Any

import numpy as np
from qgis.core import (
    Qgis,
    QgsExpression,
    QgsFeature,
    QgsFeatureRequest,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
    QgsVectorLayerFeatureSource,
)

from ...algorithms.runtime.feedback import InputError
from ..source import Source
from .request import layer_of


class Examples:
    """Made on the main thread, before the request, which must be given this object's `parameters`.

    The examples' layer is read whole even if only its selection is wanted, since a model needs their surroundings.
    """

    def __init__(self, tool: QgsProcessingAlgorithm, parameters: dict[str, Any], context: QgsProcessingContext) -> None:
        self._expression = tool.parameterAsExpression(parameters, "EXPRESSION", context).strip()
        self.parameter = "EXAMPLES" if parameters.get("EXAMPLES") else "INPUT"
        self.parameters, value = dict(parameters), parameters.get(self.parameter)
        ticked = isinstance(value, QgsProcessingFeatureSourceDefinition) and value.selectedFeaturesOnly
        by_selection = ticked if self.parameter == "EXAMPLES" else not self._expression
        if ticked and by_selection:
            whole = self.parameters[self.parameter] = QgsProcessingFeatureSourceDefinition(value)
            whole.selectedFeaturesOnly = False
        layer = layer_of(value, context)
        self._selected = set(layer.selectedFeatureIds() if layer is not None else ()) if by_selection else None
        self._context = tool.createExpressionContext(parameters, context)
        self._layer = None if layer is None else QgsVectorLayerFeatureSource(layer)
        if layer is not None:
            self._context.appendScope(layer.createExpressionContextScope())

    def among(self, source: Source) -> np.ndarray:
        """Whether each of the features that were kept from the examples' layer is an example."""
        if self._selected is not None and not self._selected:
            raise InputError(
                f"Say which features are the examples: select some in '{source.name}', give an EXPRESSION, or choose "
                "a layer of EXAMPLES."
            )
        expression = QgsExpression(self._expression or "true")
        self._context.setFields(source.fields)
        if not expression.prepare(self._context):
            raise _unusable(expression, source)
        chosen = []
        for feature in source.kept or self._features(expression, source):
            self._context.setFeature(feature)
            selected = self._selected is None or feature.id() in self._selected
            chosen.append(selected and bool(expression.evaluate(self._context)))
            if expression.hasEvalError():
                raise _unusable(expression, source)
        return np.array(chosen)

    def _features(self, expression: QgsExpression, source: Source) -> list[QgsFeature]:
        """What the expression needs of a GeoPackage that was read in bulk, which is in the order of its ids."""
        request = QgsFeatureRequest().setSubsetOfAttributes(expression.referencedColumns(), source.fields)
        if not expression.needsGeometry():
            request.setFlags(request.flags() | Qgis.FeatureRequestFlag.NoGeometry)
        return sorted(self._layer.getFeatures(request), key=QgsFeature.id) if self._layer else []


def _unusable(expression: QgsExpression, source: Source) -> InputError:
    problem = expression.parserErrorString() or expression.evalErrorString()
    return InputError(f"EXPRESSION can't be used on '{source.name}': {problem.strip()}.")
