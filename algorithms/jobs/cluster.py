"""The job behind `cluster`: classes from any numeric fields, with no graph."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..graphs.places import Places
from ..learning.checks import check_device
from ..learning.clusterers import CLUSTERERS
from ..learning.kmeans import largest_first
from ..learning.options import ClusterOptions
from ..learning.profiles import Profiles
from ..runtime.feedback import InputError, log
from ..tables import variables
from ..tables.data import Features, Result, Table, class_numbers, spread
from ..tables.fieldlists import EMBEDDING
from ..tables.options import ScalingOptions
from ..tables.scaling import Scaling


def cluster(features: Features, options: ClusterOptions = ClusterOptions()) -> Result:
    """Cluster the rows of `features` by all their numbers. A row needs no geometry."""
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
    profiles = Profiles.of(values, labels, count, names, [features.aliases.get(name, name) for name in names])
    legend = profiles.legend()
    output = Table(spread({"class": class_numbers(labels)}, rows, len(features)), extends=True, style=legend.style())
    figures = {"CLASS_COUNT": count, "INCOMPLETE": incomplete, "UNCLASSIFIED": unclassified}
    result = Result({"OUTPUT": output, "PROFILES": profiles.table(legend)}, {}, {**figures, "CLASS_FIELD": "class"})

    def report() -> bytes:
        from ..reports.classification import add_classes
        from ..reports.page import Page

        page = Page(f"Clusters of {features.name}", f"From {len(names)} variables, by {options.method}.")
        page.headlines({"classes": count, "features classed": int(classed.sum()), "not classed": unclassified})
        places = Places.of(features) if len(features.shapes.wkb) else None
        shades = np.ma.filled(output.columns["class"], 0) - 1
        add_classes(page, places, shades[places.rows] if places else shades, profiles, legend)
        return page.render({"FIELDS": ";".join(names)} | options.flat())

    return dataclasses.replace(result, report=report)
