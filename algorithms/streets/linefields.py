"""The user's own numeric fields, carried from the lines as drawn to the segments between junctions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np
from scipy import sparse

from ..runtime.feedback import listed, log
from ..tables.data import Features
from ..tables.fieldlists import require
from ..tables.variables import require_values
from .network import StreetNetwork

SPAN = (0.01, 0.99)
"""The quantiles that are scaled to 0 and 1, so that one odd street doesn't flatten the rest."""


def segment_values(features: Features, network: StreetNetwork, names: list[str], counts: list[str]) -> np.ndarray:
    """Each segment's mean of each field, by length, or NaN where no line along it has a value.

    One of `counts` is first spread along its line, per 100 m, so that it doesn't matter where lines are cut.
    """
    traces, values = network.traces, features.matrix(names)
    require_values(values[np.unique(traces.rows)], names, features.name)
    metres = np.bincount(traces.rows, traces.lengths, len(features))
    values[:, np.isin(names, counts)] *= 100 / np.where(metres > 0, metres, np.nan)[:, None]
    # A stretch that is drawn twice, as a two-way street often is, counts once.
    weights = traces.lengths / np.bincount(traces.steps)[traces.steps]
    along = sparse.coo_array(
        (weights, (traces.segments, traces.rows)), shape=(len(network.ends), len(features))
    ).tocsr()
    return means_along(along, values)


def means_along(weights: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """For each row of `weights`, the weighted mean of the rows of `values`, leaving out NaN."""
    with np.errstate(invalid="ignore"):
        return (weights @ np.nan_to_num(values)) / (weights @ (~np.isnan(values)).astype(float))


@dataclass(frozen=True)
class LineFields:
    """The fields that a model reads. `ranges` has three rows: the value scaled to 0, the mean, and that to 1."""

    names: list[str] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)
    ranges: np.ndarray = field(default_factory=lambda: np.empty((3, 0)))

    @classmethod
    def fit(cls, cities: Sequence[tuple[Features, StreetNetwork]], counted: Sequence[str]) -> LineFields:
        """From the first layer's numbers, which every layer must have. Those `counted` count things on a line."""
        first = cities[0][0]
        names = list(first.numbers)
        counts = [require(name, names, first.name) for name in counted]
        if not names:
            return cls()
        values = np.concatenate([segment_values(*city, names, counts) for city in cities])
        low, high = np.nanquantile(values, SPAN, axis=0)
        rare = np.isclose(low, high, rtol=1e-9, atol=0)  # such as shops, which few streets have
        low[rare], high[rare] = np.nanmin(values[:, rare], axis=0), np.nanmax(values[:, rare], axis=0)
        varies = np.asarray(~np.isclose(low, high, rtol=1e-9, atol=0))
        if not varies.all():
            log.warning(f"Left out {listed(list(compress(names, ~varies)))}: the same on every street.")
        kept = list(compress(names, varies))
        ranges = np.array([low, np.nanmean(np.clip(values, low, high), axis=0), high])[:, varies]
        return cls(kept, [name for name in kept if name in counts], ranges)

    def apply(self, features: Features, network: StreetNetwork) -> list[np.ndarray]:
        """Each field on the segments, from 0 to 1. A gap takes the value of the streets that it meets, or the mean."""
        if not self.names:
            return []
        low, mean, high = self.ranges
        values = np.clip(segment_values(features, network, self.names, self.counts), low, high)
        if (missing := np.isnan(values)).any():
            lacking = listed(list(compress(self.names, missing.any(axis=0))))
            log.warning(
                f"{missing.any(axis=1).sum():,} of the {len(values):,} segments of '{features.name}' have no value of "
                f"{lacking}. It is estimated from the streets they meet."
            )
            starts, _, segments = network.exits
            meets = sparse.csr_array((np.ones(len(segments)), segments, starts), shape=(len(network), len(values)))
            nearby = means_along(meets.T @ meets, values)
            values = np.where(missing, np.where(np.isnan(nearby), mean, nearby), values)
        return list(((values - low) / (high - low)).T)
