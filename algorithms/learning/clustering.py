"""Sorts a layer's rows into classes by their values alone."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

import numpy as np

from ..runtime.feedback import InputError
from ..tables import variables
from ..tables.data import Features
from ..tables.fieldlists import EMBEDDING
from ..tables.options import ScalingOptions
from ..tables.scaling import Scaling
from .clusterers import cluster_rows
from .description import Tier, describe_tiers
from .kmeans import largest_first
from .options import ClusterOptions


@dataclass(frozen=True)
class Clustering:
    """`rows` are those that have enough values, of which some are `incomplete`. The tier has a label for each."""

    rows: np.ndarray
    incomplete: int
    tier: Tier

    @classmethod
    def of(cls, features: Features, options: ClusterOptions) -> Clustering:
        names = list(features.numbers)
        values = features.matrix(names)
        rows, columns = variables.choose(values, names, features.name)
        names = [names[index] for index in columns]
        # With no map to order the rows by, their values do it, so that the layer's own order changes nothing.
        rows = rows[np.lexsort(values[np.ix_(rows, columns[:8])].astype(np.float32).T)]
        values = values[np.ix_(rows, columns)]
        variables.warn_of_ids_and_counts(values, names)
        if len(rows) <= (options.classes or 3):
            raise InputError(
                f"Layer '{features.name}' has only {len(rows)} usable rows. Ask for fewer CLASSES, or add rows."
            )
        labels = cluster_rows(_scaled(values, names, options), options)
        classed = labels >= 0
        if not classed.any():
            raise InputError(f"{options.method} found no dense group. Lower LEAST_GROUP, raise REACH, or use k-means.")
        found = np.unique(labels[classed], return_inverse=True)[1]
        labels[classed] = np.argsort(largest_first(found, int(found.max()) + 1))[found]
        titles = [features.aliases.get(name, name) for name in names]
        (tier,) = describe_tiers({"class": labels + 1}, values, names, titles)
        return cls(rows, int(np.isnan(values).any(axis=1).sum()), tier)


def _scaled(values: np.ndarray, names: list[str], options: ClusterOptions) -> np.ndarray:
    as_they_are = options.scale == "None" or (options.scale == "Auto" and all(map(EMBEDDING.fullmatch, names)))
    scaling = ScalingOptions(transform="None" if as_they_are else "Z-scores")
    fitted = Scaling.fit(values, names, scaling)
    if "DBSCAN" in options.method:  # to these an extreme row is noise, so it stays where it is
        fitted = dataclasses.replace(fitted, fences=fitted.fences + [[-np.inf], [np.inf]], reach=fitted.reach + np.inf)
    return fitted.apply(values, names, scaling.transform, None)
