"""The job behind `cluster`: classes from any numeric fields, with no graph."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..graphs.places import Places
from ..learning.checks import check_device
from ..learning.clustering import Clustering
from ..learning.description import name_columns, profiles_table
from ..learning.options import ClusterOptions
from ..runtime.feedback import log
from ..tables.data import Features, Figure, Result, Table, class_numbers, spread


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
    found = Clustering.of(features, options)
    tier, count, classed = found.tier, len(found.tier.legend), int(found.tier.profiles.sizes.sum())
    incomplete, unclassified = found.incomplete, len(features) - classed
    log.info(
        f"{count} classes. {len(found.rows) - classed:,} rows are noise and {len(features) - len(found.rows):,} lack "
        f"most of their values, so they have no class; {incomplete:,} lack some, which were estimated from the rest."
    )
    added = spread({"class": class_numbers(tier.labels)} | name_columns([tier]), found.rows, len(features))
    figures: dict[str, Figure] = {"CLASS_COUNT": count, "INCOMPLETE": incomplete, "UNCLASSIFIED": unclassified}

    def report() -> bytes:
        from ..reports.classification import cluster_report

        places = Places.of(features) if len(features.shapes.wkb) else None
        by_row = dataclasses.replace(tier, labels=np.ma.filled(added["class"], 0) - 1)
        settings = {"FIELDS": ";".join(tier.profiles.fields)} | options.flat()
        return cluster_report(features.name, places, by_row, options.method, unclassified, settings)

    tables = {"OUTPUT": Table(added, extends=True, style=tier.legend.style()), "PROFILES": profiles_table([tier])}
    return Result(tables, {}, figures | {"CLASS_FIELD": "class"}, report)
