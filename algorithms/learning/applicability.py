"""Checks that a saved model suits the layer that it is applied to."""

from __future__ import annotations

import numpy as np

from ..graphs.options import Edges
from ..graphs.study import Study
from ..runtime.feedback import InputError, listed, log


def check_applicable(study: Study, seen: np.ndarray, needs_edges: bool, edges: Edges | None) -> int:
    """Check that a model suits a layer, and count the values outside the range `seen` in training."""
    if needs_edges and edges is None:
        raise InputError("This model was trained on your own edges. Give this layer's in EDGES.")
    margin = 1e-6 * (seen[1] - seen[0])
    outside = ((study.values < seen[0] - margin) | (study.values > seen[1] + margin)).sum(axis=0)
    if outside.any():
        worst = [study.fields[i] for i in np.argsort(-outside, kind="stable") if outside[i]]
        log.warning(
            f"{outside.sum():,} values ({outside.sum() / study.values.size:.1%}) lie outside the range that the model "
            f"was trained on, most of them in {listed(worst, 3)}."
        )
    return int(outside.sum())
