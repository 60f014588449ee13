"""Two ways to hold known features out, and how to weigh them so that they resemble the features to be predicted."""

from __future__ import annotations

import numpy as np
from scipy import stats

from ..graphs.tiles import spatial_blocks
from .known import Known

REGION_COUNTS = (15, 9, 6, 3)
MOST_REGION_FOLDS = 3
FEATURES_PER_BAND = 150
GAPS_PER_BAND = 15
MOST_BANDS = 6


def scattered_folds(known: Known, count: int, seed: int) -> np.ndarray:
    """A fold for each feature, with every fold spread over the whole map. Twins at one address share a fold."""
    addresses = known.addresses.max() + 1
    count = min(count, addresses)
    deals = np.random.default_rng(seed).permuted(np.tile(np.arange(count), (addresses // count + 1, 1)), axis=1)
    return deals.ravel()[known.addresses]


def regions(known: Known, plane: np.ndarray, count: int) -> np.ndarray:
    """A compact region for each feature, which lies at `plane`. No address is split."""
    return spatial_blocks(plane[np.unique(known.addresses, return_index=True)[1]], count)[known.addresses]


def region_folds(known: Known, plane: np.ndarray, gaps: np.ndarray, folds: int) -> tuple[np.ndarray, np.ndarray]:
    """Folds of whole regions, and each feature's remoteness from the other folds.

    `gaps` is the remoteness of the features to be predicted. The regions grow until they reach as far as most of those.
    """
    for count in REGION_COUNTS:
        found, remoteness = regions(known, plane, count) % min(folds, MOST_REGION_FOLDS), np.zeros(len(known))
        for fold in range(found.max() + 1):
            held, rest = found == fold, known.take(np.flatnonzero(found != fold))
            remoteness[held] = rest.neighbours(known.inputs.positions[held], known.addresses[held]).remoteness()
        if not len(gaps) or np.quantile(remoteness, 0.9) >= np.quantile(gaps, 0.75):
            break
    return found, remoteness


def _match(weights: np.ndarray, held: np.ndarray, wanted: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Reweight the `held` values, so that each band between `edges` has the share that it has of the `wanted`."""
    band_of = np.searchsorted(edges, held)
    due = np.bincount(np.searchsorted(edges, wanted), minlength=len(edges) + 1)
    have = np.bincount(band_of, weights, len(edges) + 1)
    return weights * (due / np.where(have > 0, have, np.inf))[band_of]


def matching_weights(scattered: np.ndarray, regional: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Weights for the features held out in each way, given how remote from known values they and the `gaps` are.

    The scattered ones come first. The two ways are first mixed in whatever shares best match the gaps' remoteness, by
    the Wasserstein distance of its logarithm. If there are features enough, bands of remoteness are then matched.
    """
    if not len(gaps):
        return np.repeat([1.0, 0.0], len(scattered))
    least = np.median(scattered) / 10 or 1
    held, wanted = np.log(np.concatenate([scattered, regional]) + least), np.log(gaps + least)
    mixes = [np.repeat([1 - share, share], len(scattered)) for share in np.linspace(0, 1, 11)]
    weights = min(mixes, key=lambda mix: stats.wasserstein_distance(held, wanted, mix))
    bands = int(np.clip(min(len(gaps), len(scattered)) // FEATURES_PER_BAND, 1, MOST_BANDS))
    return _match(weights, held, wanted, np.quantile(wanted, np.arange(1, bands) / bands))


def match_predictions(weights: np.ndarray, held: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Change the weights so that the `held` predictions are spread like the `wanted` ones.

    R² is a share of the variation among the features scored, and one district often varies far less than the map.
    """
    bands = min(len(wanted) // GAPS_PER_BAND, len(held) // (2 * FEATURES_PER_BAND), MOST_BANDS)
    if bands < 2:
        return weights
    edges = np.quantile(wanted, np.linspace(0, 1, bands + 1))
    edges[0] -= 1e-9  # values outside the outer edges get no weight
    matched = _match(weights, held, wanted, edges)
    return matched if np.count_nonzero(matched) >= FEATURES_PER_BAND else weights
