"""Picks out a layer's example features, by its selection or by an expression."""

from __future__ import annotations

from typing import Any

import numpy as np
from qgis.core import (
    QgsExpression,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingFeatureSourceDefinition,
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
        self._selected = set(layer.selectedFeatureIds() if layer else ()) if by_selection else None
        self._context = tool.createExpressionContext(parameters, context)
        if layer:
            self._context.appendScope(layer.createExpressionContextScope())

    def among(self, source: Source) -> np.ndarray:
        """Whether each of the features that were kept from the examples' layer is an example."""
        if self._selected is not None and not self._selected:
            raise InputError(
                f"Say which features are the examples: select some in '{source.name}', give an EXPRESSION, or choose "
                "a layer of EXAMPLES."
            )
        chosen = np.array([self._selected is None or feature.id() in self._selected for feature in source.kept])
        if not self._expression:
            return chosen
        expression = QgsExpression(self._expression)
        self._context.setFields(source.fields)
        if not expression.prepare(self._context):
            raise _unusable(expression, source)
        for row in np.flatnonzero(chosen).tolist():
            self._context.setFeature(source.kept[row])
            chosen[row] = bool(expression.evaluate(self._context))
            if expression.hasEvalError():
                raise _unusable(expression, source)
        return chosen


def _unusable(expression: QgsExpression, source: Source) -> InputError:
    problem = expression.parserErrorString() or expression.evalErrorString()
    return InputError(f"EXPRESSION can't be used on '{source.name}': {problem.strip()}.")
