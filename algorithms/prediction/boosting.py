"""Gradient boosting with lags: scikit-learn's trees, on the variables, the coordinates and the known values nearby."""

from __future__ import annotations

import numpy as np
from scipy import special
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from ..learning.modelfile import grouped, within
from .kriging import Kriged
from .linear import AMPLE_ROWS
from .options import PredictOptions
from .trees import Trees

LAG_SIZES = (2, 8, 24)
CONTRASTED_VARIABLES = 8
MANY_CLASSES = 12
"""Beyond this, each class gives the trees its kriged probability alone."""
MOST_TREES = 400
"""Each round grows a tree for every class, so many classes get fewer and larger steps."""
FINE_BINS_ROWS = 30_000


def _table(kriged: Kriged) -> np.ndarray:
    """What the trees see of each feature."""
    own, neighbours, outputs = kriged.own, kriged.neighbours, kriged.outputs()
    east, north = own.coordinates[:, 0], own.coordinates[:, 1]
    around = neighbours.mean(kriged.known.variables[:, :CONTRASTED_VARIABLES], LAG_SIZES[1])
    columns = [
        own.variables,
        own.lags[:, :CONTRASTED_VARIABLES],
        own.variables[:, :CONTRASTED_VARIABLES] - around,
        own.coordinates,
        east + north,
        east - north,
        kriged.error,
        outputs,
    ]
    if outputs.shape[1] <= MANY_CLASSES:
        columns += [own.trend, outputs - own.trend, *(neighbours.mean(kriged.targets, size) for size in LAG_SIZES)]
    return np.column_stack(columns).astype(np.float32)


def fit(kriged: Kriged, options: PredictOptions) -> dict[str, np.ndarray]:
    """Trees fitted to the known features, which `kriged` has kriged from each other."""
    table, targets = _table(kriged), kriged.targets
    present = np.flatnonzero(targets.any(axis=0))
    if targets.shape[1] > 1 and len(present) == 1:
        return {"classes": present}
    wanted = np.clip(1.6 * np.sqrt(len(table)), np.clip(len(table) / 5, 50, 120), 250)
    # Where there are ample rows, fewer and larger steps do as well.
    most = wanted if len(table) < AMPLE_ROWS else 0.65 * wanted
    rounds = int(np.clip(MOST_TREES / max(len(present), 1), 10, most))
    settings = {
        "max_iter": rounds,
        "learning_rate": min(0.07 * np.sqrt(wanted / rounds), 0.15),
        "max_leaf_nodes": int(np.clip(np.cbrt(len(table)), 4, 40)),
        "min_samples_leaf": int(np.clip(len(table) // 30, 2, 20)),
        "max_features": 0.3,
        "max_bins": 63 if len(table) < FINE_BINS_ROWS else 255,
        "l2_regularization": 5.0,
        "early_stopping": False,
        "random_state": options.learning.seed,
    }
    # The trees start from kriging. With data enough to learn the rest themselves, they do better from half of it.
    share = np.array(1.0 if len(table) < AMPLE_ROWS else 0.5)
    if targets.shape[1] > 1:
        booster = HistGradientBoostingClassifier(**settings).fit(table, targets.argmax(axis=1))
    else:
        booster = HistGradientBoostingRegressor(**settings).fit(table, (targets - share * kriged.outputs())[:, 0])
    return grouped("trees", vars(Trees.of(booster))) | {"classes": present, "share": share}


def apply(state: dict[str, np.ndarray], kriged: Kriged, options: PredictOptions) -> np.ndarray:
    """The predicted number, or each class's probability."""
    present, probabilities = state["classes"], np.zeros((len(kriged.error), kriged.targets.shape[1]))
    logits = np.zeros((len(probabilities), 1))
    if trees := within(state, "trees"):
        sums = Trees(**trees).apply(_table(kriged))
        if kriged.targets.shape[1] == 1:
            return state["share"] * kriged.outputs() + sums
        logits = np.hstack([logits, sums]) if len(present) == 2 else sums
    probabilities[:, present] = special.softmax(logits, axis=1)
    return probabilities
