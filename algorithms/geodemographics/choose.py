"""The job behind `chooseclasses`: scores a range of class counts from one embedding."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..data import Features, Result, Table
from ..feedback import log, stage
from ..graphs.options import Edges
from ..learning.kmeans import class_means, kmeans, principal_axes, squared_distances
from . import scores
from .classify import Embedded
from .methods import method_for
from .options import ChooseOptions
from .partition import Partition
from .study import Study

RESAMPLES = 4
STABLE = 0.75
MOST_ROWS = 8000


def stability(space: np.ndarray, classes: int, seed: int) -> float:
    """The mean agreement (adjusted Rand) between classes that were found from different random halves of the areas."""
    rng = np.random.default_rng(seed)
    space = space[rng.permutation(len(space))[: 2 * MOST_ROWS]]
    labels = []
    for turn in range(RESAMPLES):
        half = np.unique(space[rng.permutation(len(space))[: len(space) // 2]], axis=0)
        if len(half) <= classes:
            return np.nan
        labels.append(squared_distances(space, kmeans(half, classes, seed=seed + turn, starts=12)).argmin(axis=1))
    return float(
        np.mean([scores.adjusted_rand(first, second) for i, first in enumerate(labels) for second in labels[:i]])
    )


def suggest(counts: np.ndarray, seds: np.ndarray, total: float, stable: np.ndarray) -> int:
    """The elbow: where the fit is furthest below the straight line from one class to the most, among stable counts."""
    line = np.interp(counts, [1, counts[-1]], [total, seds[-1]])
    stable = np.nan_to_num(stable)
    return int(counts[np.argmax(np.where(stable >= min(STABLE, stable.max()), line - seds, -np.inf))])


def choose_classes(
    features: Features,
    options: ChooseOptions = ChooseOptions(),
    *,
    edges: Edges | None = None,
) -> Result:
    """Classify `features` into each number of classes in the range, and suggest one."""
    how, study = options.how, Study.of(features)
    study.require_classes(options.most)
    judge, counts = study.judge(how.graph_in_use, edges), np.arange(options.fewest, options.most + 1)
    with stage(0, 0.3):
        embedded = Embedded.fit(study.values, study.fields, judge.graph, options.fewest, how)
    view, scaled, rows, labelings = embedded.view, embedded.scaled, [], []
    compact = view.space @ principal_axes(view.space, 2 * options.most)
    for turn, count in enumerate(counts.tolist()):
        with stage(0.3 + 0.7 * turn / len(counts), 0.3 + 0.7 * (turn + 1) / len(counts)):
            if view.costs is not None and turn:  # the method finds the classes itself
                method = method_for(how)
                view = method.apply(method.fit(scaled, judge.graph, count, how).state, scaled, judge.graph, how)
            labels = Partition.fit(view, scaled, judge.graph, count, how).apply(view, scaled, judge.graph).labels
        steady = stability(compact, count, how.learning.seed)
        rows.append(judge.score(labels) | {"stability": steady, "smallest": np.bincount(labels, minlength=count).min()})
        labelings.append(labels)
        log.info(f"{count} classes: SED {rows[-1]['sed']:.2f}, stability {steady:.2f}")
    columns = {"classes": counts} | {key: np.array([row[key] for row in rows]) for key in rows[0]}
    total = scores.sed(judge.z_scores, np.zeros(len(study), np.int64))
    best = suggest(counts, columns["sed"], total, columns["stability"])
    log.info(f"Suggested number of classes: {best}.")
    result = Result(
        {"OUTPUT": Table(columns | {"suggested": counts == best})}, {}, {"BEST_CLASSES": best} | study.counts()
    )

    def report() -> bytes:
        from ..reports.comparison import choice_report

        main = scaled @ principal_axes(scaled, 1)
        heights = [class_means(main, labels, count)[:, 0] for labels, count in zip(labelings, counts.tolist())]
        return choice_report(features.name, columns, best, labelings, heights, options.flat())

    return dataclasses.replace(result, report=report)
