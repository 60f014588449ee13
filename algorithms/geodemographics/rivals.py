"""Sets a classification beside the simple methods that it has to beat, and says what its smoothing cost."""

from __future__ import annotations

import numpy as np

from ..graphs.study import Study
from ..learning.kmeans import class_means, distinct_rows
from ..tables.data import Columns
from .baseline import Baseline
from .embedding import Embedded
from .options import MethodOptions
from .scores import Scorer

REFINED = "k-means, refined to the same cohesion"


def rival_scores(labels: np.ndarray, baseline: Baseline, scorer: Scorer) -> dict[str, dict[str, float]]:
    """The scores of `labels`, and then those of k-means: as it is, on averaged values, and refined."""
    options, ours = baseline.options, scorer.score(labels)
    asked = options.refines and options.cohesion is not None
    refined = baseline.refined if asked else baseline.refined_to(baseline.areas.potts.share(labels))
    return {
        f"This run: {options.description}": ours,
        "k-means": scorer.score(baseline.labels),
        "k-means on averaged values": scorer.score(_averaged(baseline)),
        REFINED: scorer.score(refined.labels if refined else baseline.labels),
    }


def sed_gap(rivals: dict[str, dict[str, float]]) -> float:
    """By what share this run's SED exceeds that of refined k-means. It is negative if this run fits better."""
    ours, theirs = next(iter(rivals.values()))["sed"], rivals[REFINED]["sed"]
    return (ours - theirs) / max(theirs, 1e-4)


def _averaged(baseline: Baseline) -> np.ndarray:
    view, options = (
        Embedded.fit(baseline.areas, baseline.classes, MethodOptions(method="Averaging")).view,
        baseline.options,
    )
    count = distinct_rows(view.space, baseline.classes)
    return view.kmeans.labels(view.kmeans.centres(count, seed=options.learning.seed, starts=options.starts))


def smoothing_losses(study: Study, labels: np.ndarray, plain: np.ndarray) -> Columns:
    """The percentage of each variable's variance that `labels` explain, and that k-means' `plain` labels do.

    The variables that lost most come first.
    """
    missing = np.isnan(study.z_scores)
    z, known = np.where(missing, 0, study.z_scores), (~missing).astype(np.float32)
    totals = np.square(z).sum(axis=0, dtype=np.float64)

    def explained(classes: np.ndarray) -> np.ndarray:
        sizes = np.bincount(classes)
        sums, counts = (class_means(each, classes, len(sizes)) * sizes[:, None] for each in (z, known))
        return 100 * (np.square(sums) / np.maximum(counts, 1)).sum(axis=0) / totals

    ours, theirs = explained(labels), explained(plain)
    columns = {"field": study.fields, "alias": study.titles, "explained": ours, "explained_kmeans": theirs}
    return {name: np.asarray(column)[np.argsort(ours - theirs, kind="stable")] for name, column in columns.items()}
