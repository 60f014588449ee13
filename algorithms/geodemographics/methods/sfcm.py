"""Spatial fuzzy c-means, in four forms.

geocmeans (Gelb & Apparicio 2021) measures |x - c|² + alpha |lag(x) - c|². The others blend each membership with the
neighbours' mean: Carver (1998) once at the end, Mason & Jacobson (2007) and Grekousis (2021) at every step.
"""

from __future__ import annotations

import numpy as np

from ...graphs.graph import Graph
from ...learning.fuzzy import Smoother, fuzzy_centres, fuzzy_memberships
from ...learning.kmeans import squared_distances
from ..method_options import RivalOptions
from ..options import MethodOptions
from . import Fitted, State, View, plain


def _blended(points: np.ndarray, graph: Graph, options: RivalOptions) -> tuple[np.ndarray, np.ndarray]:
    """Points and offsets such that the form's distance is, to a constant factor, |point - c|² + offset."""
    if options.sfcm_form != "geocmeans":
        return points, np.zeros((len(points), 1), np.float32)
    share = np.float32(options.alpha / (1 + options.alpha))
    gaps = graph.lag(points) - points
    return points + share * gaps, share * (1 - share) * np.einsum("ij,ij->i", gaps, gaps)[:, None]


def _smoother(graph: Graph, beta: float) -> Smoother:
    matrix, kept = graph.normalised().astype(np.float32) * beta, np.where(graph.degrees > 0, 1 - beta, 1)[:, None]
    return lambda memberships: kept.astype(np.float32) * memberships + matrix @ memberships


def fit(scaled: np.ndarray, graph: Graph, classes: int, options: MethodOptions) -> Fitted:
    state, rivals = plain.fit(scaled, graph, classes, options).state, options.rivals
    points, offsets = _blended(plain.apply(state, scaled, graph, options).space, graph, rivals)
    smooth = None if rivals.sfcm_form in ("geocmeans", "Carver") else _smoother(graph, rivals.beta)
    centres = fuzzy_centres(
        points,
        classes,
        rivals.fuzziness,
        seed=options.learning.seed,
        starts=options.starts,
        offsets=offsets,
        smooth=smooth,
    )
    return Fitted(state | {"centres": centres})


def apply(state: State, scaled: np.ndarray, graph: Graph, options: MethodOptions) -> View:
    base, rivals = plain.apply(state, scaled, graph, options), options.rivals
    points, offsets = _blended(base.space, graph, rivals)
    memberships = fuzzy_memberships(squared_distances(points, state["centres"]) + offsets, rivals.fuzziness)
    if rivals.sfcm_form != "geocmeans":
        memberships = _smoother(graph, rivals.beta)(memberships)
    return View(points, base.embedding, -np.log(np.maximum(memberships, 1e-30)))
