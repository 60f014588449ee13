"""The methods that use the variables alone: OLS, SLX, and the graph networks that add to a ridge SLX."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..learning.modelfile import ModelFile, damaged, grouped, within
from . import linear
from .known import Inputs
from .options import LINEAR_METHODS, PredictOptions
from .outputs import Change, Outputs
from .variables import Prepared

STOPPING_SHARE = 0.15


def terms_used(options: PredictOptions) -> tuple[bool, bool]:
    """Whether the linear part has the variables, and their lags. A lone graph layer stands alone, with neither."""
    deep = options.method not in LINEAR_METHODS and options.network.layers > 1
    own = options.method == "OLS" or (options.method == "SLX" and not options.lags_only) or deep
    return own, options.method == "SLX" or deep


def terms_of(inputs: Inputs, options: PredictOptions) -> np.ndarray:
    own, lags = terms_used(options)
    return np.hstack([inputs.values if own else inputs.values[:, :0], inputs.lags if lags else inputs.lags[:, :0]])


@dataclass(frozen=True)
class Regression:
    """A linear model with these `coefficients`, plus `scale` times a network with these `weights`, if there are any."""

    options: PredictOptions
    coefficients: np.ndarray
    scale: float = 1.0
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    curve: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def fit(
        cls, layer: Prepared, rows: np.ndarray, targets: np.ndarray, blocks: np.ndarray, options: PredictOptions
    ) -> Regression:
        """Fit to the `targets` of the layer's `rows`. Some of their spatial `blocks` tell a network when to stop."""
        terms, is_linear = terms_of(layer.inputs, options), options.method in LINEAR_METHODS
        coefficients = linear.fit(terms[rows], targets, penalised=not is_linear)
        if is_linear:
            return cls(options, coefficients)

        from .networks import fit_network

        base, scale = coefficients[0] + terms @ coefficients[1:], 1.0
        wanted: np.ndarray = np.zeros(len(base), np.int64 if targets.shape[1] > 1 else float)
        if targets.shape[1] > 1:
            wanted[rows] = targets.argmax(axis=1)
        else:  # the network learns what is left, in units of its spread
            wanted[rows] = (targets - base[rows])[:, 0]
            scale = float(wanted[rows].std()) or 1.0
            base, wanted = np.zeros_like(base), wanted / scale
        stops, order = (
            np.zeros(len(rows), bool),
            np.random.default_rng(options.learning.seed).permutation(np.unique(blocks)),
        )
        if (options.network.layers > 1 or options.network.patience) and len(order) > 1:
            stops = np.isin(blocks, order[: max(round(STOPPING_SHARE * len(order)), 1)])
        weights, curve = fit_network(layer, base, wanted, rows[~stops], rows[stops], options)
        return cls(options, coefficients, scale, weights, curve)

    def _runner(self, layer: Prepared) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        """A function from the features' scaled variables to their outputs and the last hidden layer."""
        (own, lags), inputs, network = terms_used(self.options), layer.inputs, None
        width, lagged = inputs.values.shape[1] * own, inputs.lags.shape[1] * lags
        if len(self.coefficients) != 1 + width + lagged:
            raise damaged("its coefficients don't fit its method")
        if self.options.method not in LINEAR_METHODS:
            from .networks import network_runner

            network = network_runner(self.weights, layer, self.coefficients.shape[1], self.options)

        def run(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            sums = self.coefficients[0] + values[:, :width] @ self.coefficients[1 : 1 + width]
            if lagged and layer.graph is not None:  # lagging the weighted sum is quicker than lagging each variable
                around = values[:, :lagged] @ self.coefficients[-lagged:]
                sums += layer.graph.lag(around, include_self=self.options.links.include_self)
            added, hidden = network(values) if network else (0, values[:, :0])
            return linear.as_outputs(sums + self.scale * added), hidden

        return run

    def outputs(self, layer: Prepared) -> Outputs:
        return Outputs(self._runner(layer)(layer.inputs.values)[0][:, None])

    def hidden(self, layer: Prepared) -> np.ndarray:
        return self._runner(layer)(layer.inputs.values)[1]

    def outputs_after(self, changes: Sequence[Change], layer: Prepared, rows: np.ndarray) -> np.ndarray:
        """The outputs of `rows` after each change in turn, which is made over the whole map."""
        run, values, found = self._runner(layer), layer.inputs.values.copy(), []
        donors = np.random.default_rng(0).permutation(len(values))
        for change in changes:
            original = layer.inputs.values[:, change.columns]
            values[:, change.columns] = original[donors] if change.values is None else change.values
            found.append(run(values)[0][rows, None])
            values[:, change.columns] = original
        return np.array(found)

    def outputs_by_location(self, layer: Prepared) -> np.ndarray | None:
        """The linear part's outputs for an average feature with each feature's own lags, if it has lags."""
        if not terms_used(self.options)[1]:
            return None
        typical = np.broadcast_to(layer.inputs.values.mean(axis=0), layer.inputs.values.shape)
        inputs = Inputs(typical, layer.inputs.lags, layer.inputs.positions)
        return linear.apply(self.coefficients, terms_of(inputs, self.options))[:, None]

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """Its facts and arrays in a model file."""
        return {"scale": self.scale}, grouped("network", self.weights) | {"coefficients": self.coefficients}

    @classmethod
    def read(cls, file: ModelFile, options: PredictOptions) -> Regression:
        return cls(options, file.arrays["coefficients"], float(file.facts["scale"]), within(file.arrays, "network"))
