"""Fits any rung of the ladder, from OLS to a graph network, to the targets of some rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..graphs.graph import Graph
from . import linear
from .options import LINEAR_METHODS, PredictOptions

STOPPING_SHARE = 0.15

Predictor = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From scaled values to outputs (one number, or a logit for each class) and the last hidden layer."""


@dataclass(frozen=True)
class Fit:
    """Outputs are `design @ coefficients`, plus `scale` times those of the network with these `weights`, if any."""

    coefficients: np.ndarray
    scale: float = 1.0
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    curve: np.ndarray = field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True)
class Rung:
    """One method on one layer. It holds no target, so it can leak none."""

    scaled: np.ndarray
    graph: Graph
    options: PredictOptions

    @property
    def is_linear(self) -> bool:
        return self.options.method in LINEAR_METHODS

    @cached_property
    def terms(self) -> linear.Terms:
        """A deep network starts from SLX. One of a single layer stands alone, with only an intercept."""
        options, deep = self.options, not self.is_linear and self.options.network.layers > 1
        own = options.method == "OLS" or (options.method == "SLX" and not options.lags_only) or deep
        return linear.Terms(
            self.graph, own=own, lags=options.method == "SLX" or deep, include_self=options.links.include_self
        )

    @cached_property
    def design(self) -> np.ndarray:
        return self.terms(self.scaled)

    def fit(self, rows: np.ndarray, known: np.ndarray, classes: int, blocks: np.ndarray, *, quiet: bool = False) -> Fit:
        """Fit to the targets `known` of `rows`. `classes` is 0 for a number; `blocks` gives each row's block."""
        design = self.design[rows]
        if classes:
            coefficients = linear.logit(design, known, classes) if design.shape[1] > 1 else np.zeros((1, classes))
        else:
            coefficients = (linear.least_squares if self.is_linear or design.shape[1] == 1 else linear.ridge)(
                design, known
            )
        if self.is_linear:
            return Fit(coefficients)

        from .networks import fit_network

        base, target, scale = self.design @ coefficients, np.zeros(len(self.scaled), known.dtype), 1.0
        target[rows] = known
        if not classes:  # the network learns what is left, in units of its spread
            target[rows] -= base[rows, 0]
            scale = float(target[rows].std()) or 1.0
            base, target = np.zeros_like(base), target / scale
        stops = np.zeros(len(rows), bool)
        if self.options.network.layers > 1:
            order = np.random.default_rng(self.options.learning.seed).permutation(np.unique(blocks[rows]))
            stops = np.isin(blocks[rows], order[: max(round(STOPPING_SHARE * len(order)), 1)]) & (len(order) > 1)
        weights, curve = fit_network(
            self.scaled, self.graph, base, target, rows[~stops], rows[stops], self.options, quiet=quiet
        )
        return Fit(coefficients, scale, weights, curve)

    def predictor(self, fit: Fit) -> Predictor:
        run = None
        if not self.is_linear:
            from .networks import network_runner

            run = network_runner(fit.weights, self.graph, self.scaled.shape[1], fit.coefficients.shape[1], self.options)

        def predict(scaled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            outputs = self.terms.times(scaled, fit.coefficients)
            if run is None:
                return outputs, scaled[:, :0]
            added, hidden = run(scaled)
            return outputs + fit.scale * added, hidden

        return predict
