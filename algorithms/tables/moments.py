"""Means, spreads and z-scores of columns that may have gaps. QGIS's own process uses these too."""

from __future__ import annotations

import numpy as np


def z_scores(values: np.ndarray) -> np.ndarray:
    """Columns less their mean, over their sample SD. Missing values stay missing, and a constant column is 0."""
    complete = not np.isnan(values).any()
    centred = values - (values.mean(axis=0) if complete else np.nanmean(values, axis=0))
    spread = centred.std(axis=0, ddof=1) if complete else np.nanstd(centred, axis=0, ddof=1)
    return centred / np.where(spread > 0, spread, np.inf)
