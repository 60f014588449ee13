"""The job behind `cluster`: classes from any numeric fields, with no graph."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..graphs.places import Places
from ..learning.checks import check_device
from ..learning.clusterers import CLUSTERERS
from ..learning.description import describe_tiers, name_columns, profiles_table
from ..learning.kmeans import largest_first
from ..learning.options import ClusterOptions
from ..runtime.feedback import InputError, log
from ..tables import variables
from ..tables.data import Features, Figure, Result, Table, class_numbers, spread
from ..tables.fieldlists import EMBEDDING
from ..tables.options import ScalingOptions
from ..tables.scaling import Scaling


def cluster(features: Features, options: ClusterOptions = ClusterOptions()) -> Result:
    """Sort the rows of a layer into classes by their values alone, taking no account of neighbours.

    Rows that lack more than half of their values get no class, and other gaps are estimated from the row's known
    values. The result doesn't depend on the order of the rows.

    Parameters
    ----------
    features : Features
        A layer made by `layer`. All its numbers are the variables. A row needs no geometry.
    options : ClusterOptions, optional
        The method, the number of classes and the scaling. By default, k-means runs on z-scores, with the number of
        classes that has the best silhouette.

    Returns
    -------
    Result
        ``tables["OUTPUT"]`` has each row's ``class``, counted from 1 with the largest first, and its automatic
        ``class_name``. Both are masked for a row with no class. ``tables["PROFILES"]`` has each class's mean of each
        variable. The figures are ``CLASS_COUNT``, ``INCOMPLETE`` (rows with gaps) and ``UNCLASSIFIED``.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> towns = sg.layer([None] * 5, numbers={"rent": [510.5, 520, 530, 900, 940]})
    >>> columns = sg.cluster(towns, sg.ClusterOptions(classes=2)).tables["OUTPUT"].columns
    >>> columns["class"].tolist()
    [1, 1, 1, 2, 2]
    >>> str(columns["class_name"][-1])
    'High rent'
    """
    check_device(options.learning)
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
    as_they_are = options.scale == "None" or (options.scale == "Auto" and all(map(EMBEDDING.fullmatch, names)))
    scaling = ScalingOptions(transform="None" if as_they_are else "Z-scores")
    fitted = Scaling.fit(values, names, scaling)
    if "DBSCAN" in options.method:  # to these an extreme row is noise, so it stays where it is
        fitted = dataclasses.replace(fitted, fences=fitted.fences + [[-np.inf], [np.inf]], reach=fitted.reach + np.inf)
    points = fitted.apply(values, names, scaling.transform, None)

    labels = CLUSTERERS[options.method](points, options)
    classed = labels >= 0
    if not classed.any():
        raise InputError(f"{options.method} found no dense group. Lower LEAST_GROUP, raise REACH, or use k-means.")
    found = np.unique(labels[classed], return_inverse=True)[1]
    count = int(found.max()) + 1
    labels[classed] = np.argsort(largest_first(found, count))[found]
    incomplete, unclassified = int(np.isnan(values).any(axis=1).sum()), len(features) - int(classed.sum())
    log.info(
        f"{count} classes. {(~classed).sum():,} rows are noise and {len(features) - len(rows):,} lack most of their "
        f"values, so they have no class; {incomplete:,} lack some, which were estimated from the rest."
    )
    titles = [features.aliases.get(name, name) for name in names]
    (tier,) = describe_tiers({"class": labels + 1}, values, names, titles)
    added = spread({"class": class_numbers(labels)} | name_columns([tier]), rows, len(features))
    figures: dict[str, Figure] = {"CLASS_COUNT": count, "INCOMPLETE": incomplete, "UNCLASSIFIED": unclassified}

    def report() -> bytes:
        from ..reports.classification import cluster_report

        places = Places.of(features) if len(features.shapes.wkb) else None
        by_row = dataclasses.replace(tier, labels=np.ma.filled(added["class"], 0) - 1)
        settings = {"FIELDS": ";".join(names)} | options.flat()
        return cluster_report(features.name, places, by_row, options.method, unclassified, settings)

    tables = {"OUTPUT": Table(added, extends=True, style=tier.legend.style()), "PROFILES": profiles_table([tier])}
    return Result(tables, {}, figures | {"CLASS_FIELD": "class"}, report)
