"""How well a street model tells real pairs from random ones."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scores:
    """The loss, which is 1.386 by chance; the area under the ROC curve; and the average precision."""

    loss: float
    auc: float
    precision: float


def ranking_scores(real: np.ndarray, random: np.ndarray) -> tuple[float, float]:
    """AUC and average precision, weighted as if there were as many random pairs as real links."""
    from sklearn import metrics  # slow to import, and only training needs it

    counts = [len(real), len(random)]
    truth, logits = np.repeat([1, 0], counts), np.concatenate([real, random])
    precision = metrics.average_precision_score(truth, logits, sample_weight=np.repeat(np.divide(1, counts), counts))
    return float(metrics.roc_auc_score(truth, logits)), float(precision)
