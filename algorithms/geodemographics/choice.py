"""How many classes a layer supports: the fit and the stability of each number, and a suggestion from those curves."""

from __future__ import annotations

import itertools

import numpy as np
from sklearn.metrics import adjusted_rand_score

from ..graphs.study import Study
from ..learning.agreement import cross_table
from ..learning.kmeans import class_means, distinct_rows, kmeans, principal_axes, squared_distances
from ..runtime.feedback import log, stage
from ..tables.data import Columns
from .baseline import Baseline
from .embedding import Embedded
from .methods import method_for
from .options import ChooseOptions
from .partition import Partition
from .scores import Scorer, sed

RESAMPLES = 5
MOST_ROWS = 8000
WORTHWHILE_GAIN = 5
"""The fit curve has flattened once another class adds less than this percentage of the variance explained."""
SHARP_BEND = 3
"""The fit curve bends sharply where a class adds this many times as much as any later one.

The first split nearly always stands out, so 2 classes need twice this.
"""
NOISE_MARGIN = 1.5
"""A class must add this many times what splitting mere noise would: about one variable's spread within one class."""
STABLE, STABILITY_MARGIN = 0.8, 0.1
"""A number is stable at this adjusted Rand index, or within this margin of the most stable one."""


def stability(space: np.ndarray, classes: int, seed: int) -> float:
    """The mean agreement (adjusted Rand) between classes that were found from different random halves of the areas."""
    rng = np.random.default_rng(seed)
    space = space[rng.permutation(len(space))[: 2 * MOST_ROWS]]
    labels = []
    for turn in range(RESAMPLES):
        half = space[rng.permutation(len(space))[: len(space) // 2]]
        if distinct_rows(half, classes) < classes:
            return np.nan
        labels.append(squared_distances(space, kmeans(half, classes, seed=seed + turn, starts=24)).argmin(axis=1))
    return float(np.mean([adjusted_rand_score(*pair) for pair in itertools.combinations(labels, 2)]))


def suggest(counts: np.ndarray, seds: np.ndarray, total: float, stabilities: np.ndarray) -> Columns:
    """Judge each number of classes by its SED and its stability. `total` is the SED of a single class.

    The suggestion is the last sharp bend of the fit curve. With no such bend, it is the largest number that is stable
    and whose last class is still worth adding.
    """
    drops, explained = -np.diff(seds, prepend=total if counts[0] == 2 else np.nan), np.maximum(total - seds, 1e-12)
    gains, later = 100 * drops / explained, np.append(np.maximum.accumulate(drops[:0:-1])[::-1], np.nan)
    known = np.nan_to_num(stabilities)
    stable = known >= min(STABLE, known.max() - STABILITY_MARGIN)
    noise = seds / total / (counts - 1)  # in z-scores, the total is the number of variables
    worthwhile = (gains >= WORTHWHILE_GAIN) & (drops >= NOISE_MARGIN * noise)
    steady = np.fmin.accumulate(drops)  # a jolt in the flat part of the curve is no bend
    sharp = steady >= np.where(counts == 2, 2, 1) * SHARP_BEND * np.maximum(later, explained / 100)
    sharp &= stable | worthwhile
    eligible = sharp if sharp.any() else stable & worthwhile
    best = counts[eligible][-1] if eligible.any() else counts[stable][0]
    return {"gain": gains, "worthwhile": worthwhile, "sharp_bend": sharp, "stable": stable, "suggested": counts == best}


def reason(columns: Columns) -> str:
    """Why `suggest` chose as it did, in sentences."""
    counts, row = columns["classes"], int(columns["suggested"].argmax())
    if columns["sharp_bend"][row]:
        why = f"the fit curve bends sharply there: its last class adds at least {SHARP_BEND} times as much as any later"
    elif columns["worthwhile"][row]:
        why = (
            f"it is the largest of them whose last class adds at least {WORTHWHILE_GAIN}% to the variance explained, "
            "and clearly more than splitting noise would"
        )
    else:
        why = "it is the smallest of them, and none of the others adds much to the variance explained"
    stable = ", ".join(map(str, counts[columns["stable"]]))
    further = " The curve hasn't flattened yet, so try a higher MOST." * (0 < row == len(counts) - 1)
    return (
        f"The numbers whose classes are stable are {stable}. The suggestion is {counts[row]}, because {why}.{further}"
    )


def try_counts(study: Study, scorer: Scorer, options: ChooseOptions) -> tuple[Columns, Columns, Columns]:
    """Classify the areas into each number of classes, from one embedding.

    Returns a row of scores for each number; and, for a clustergram (Schonlau 2002), a row for each class and a row for
    each flow of areas from a class to one of the next number. Heights are means on the first principal component.
    """
    fitting, graph, counts = options.fitting, scorer.graph, np.arange(options.fewest, options.most + 1)
    with stage(0, 0.3):
        embedded = Embedded.fit(study.values, study.fields, graph, options.fewest, fitting)
    view, scaled, rows, labelings = embedded.view, embedded.scaled, [], []
    compact = view.space @ principal_axes(view.space, 2 * options.most)
    for turn, count in enumerate(counts.tolist()):
        with stage(0.3 + 0.7 * turn / len(counts), 0.3 + 0.7 * (turn + 1) / len(counts)):
            if view.costs is not None and turn:  # the method finds the classes itself
                method = method_for(fitting)
                view = method.apply(method.fit(scaled, graph, count, fitting).state, scaled, graph, fitting)
            labels = Partition.fit(view, Baseline(scaled, graph, count, fitting))[1]
        steady = stability(compact, count, fitting.learning.seed)
        rows.append(scorer.score(labels) | {"stability": steady, "smallest": np.bincount(labels).min()})
        labelings.append(labels)
        log.info(f"{count} classes: SED {rows[-1]['sed']:.2f}, stability {steady:.2f}")
    scores = {"classes": counts} | {key: np.array([row[key] for row in rows]) for key in rows[0]}
    total = sed(scorer.z_scores, np.zeros(len(study), np.int64))
    scores |= suggest(counts, scores["sed"], total, scores["stability"])
    return scores, *_clustergram(scaled @ principal_axes(scaled, 1), counts, labelings)


def _clustergram(component: np.ndarray, counts: np.ndarray, labelings: list[np.ndarray]) -> tuple[Columns, Columns]:
    heights = [class_means(component, labels, count)[:, 0] for labels, count in zip(labelings, counts.tolist())]
    shares = [100 * np.bincount(labels) / len(labels) for labels in labelings]
    classes = {"classes": np.repeat(counts, counts), "height": np.concatenate(heights), "share": np.concatenate(shares)}
    flows = [
        (counts[step], heights[step][before], heights[step + 1][after], 100 * areas / len(component))
        for step in range(len(counts) - 1)
        for (before, after), areas in np.ndenumerate(cross_table(labelings[step], labelings[step + 1]))
        if areas
    ]
    return classes, dict(zip(("classes", "height", "next_height", "share"), np.reshape(flows, (-1, 4)).T))
