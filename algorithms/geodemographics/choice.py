"""How many classes a layer supports: the fit and the stability of each number, and a suggestion from those curves."""

from __future__ import annotations

import itertools

import numpy as np

from ..graphs.options import Edges
from ..graphs.study import Study
from ..learning.agreement import adjusted_rand, cross_table
from ..learning.kmeans import KMeans, class_means, distinct_rows, principal_axes
from ..runtime.feedback import log, progress, stage
from ..runtime.threads import each_in_parallel, in_parallel, sharing_cores, while_importing
from ..tables.data import Columns, Features
from .baseline import Baseline
from .embedding import Embedded, Prepared
from .methods import method_for
from .options import ChooseOptions
from .partition import Partition
from .scores import sed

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


class Halves:
    """Some random halves of the areas, in a method's `space`."""

    def __init__(self, space: np.ndarray, seed: int) -> None:
        rng, self._seed = np.random.default_rng(seed), seed
        space = space[rng.permutation(len(space))[: 2 * MOST_ROWS]]
        self._whole = KMeans(space)
        self._halves = [KMeans(space[rng.permutation(len(space))[: len(space) // 2]]) for _ in range(RESAMPLES)]

    def stability(self, classes: int) -> float:
        """The mean agreement (adjusted Rand) between the classes that are found from each."""
        labels = []
        for turn, half in enumerate(self._halves):
            if distinct_rows(half.points.table + half.middle, classes) < classes:
                return np.nan
            labels.append(self._whole.labels(half.centres(classes, seed=self._seed + turn, starts=24)))
        return float(np.mean([adjusted_rand(*pair) for pair in itertools.combinations(labels, 2)]))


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


def try_counts(
    features: Features, edges: Edges | None, options: ChooseOptions
) -> tuple[Study, Columns, Columns, Columns]:
    """Classify the areas into each number of classes, from one embedding.

    Returns the layer's study; a row of scores for each number; and, for a clustergram (Schonlau 2002), a row for each
    class and a row for each flow of areas from a class to one of the next number. Heights are means on the first
    principal component.
    """
    fitting, counts = options.fitting, np.arange(options.fewest, options.most + 1)

    def begin() -> tuple[Prepared, list[Baseline]]:
        prepared = Prepared.of(features, None, edges, options.most, fitting)
        baselines = [Baseline(prepared.areas, count, fitting) for count in counts.tolist()]
        in_parallel(Baseline.work_ahead, baselines[::-1])
        return prepared, baselines

    with stage(0, 0.3):
        prepared, baselines = while_importing(lambda: method_for(fitting), begin)
    with stage(0.3, 0.5):
        view = prepared.embed(options.fewest, fitting).view
    study, scorer, scaled = prepared.study, prepared.scorer, prepared.areas.scaled
    halves = Halves(view.space @ principal_axes(view.space, 2 * options.most), fitting.learning.seed)

    def attempt(baseline: Baseline) -> tuple[np.ndarray, dict[str, float]]:
        fit_again = view.costs is not None and baseline is not baselines[0]  # the method finds the classes itself
        seen = Embedded.fit(prepared.areas, baseline.classes, fitting).view if fit_again else view
        labels = Partition.fit(seen, baseline)[1]
        sizes, steady = np.bincount(labels), halves.stability(baseline.classes)
        return labels, scorer.score(labels) | {"stability": steady, "smallest": int(sizes.min())}

    rows, labelings = [], []
    with sharing_cores():
        for count, (labels, row) in zip(counts.tolist(), each_in_parallel(attempt, baselines)):
            rows.append(row)
            labelings.append(labels)
            log.info(f"{count} classes: SED {row['sed']:.2f}, stability {row['stability']:.2f}")
            progress(0.5 + 0.5 * len(rows) / len(counts))
    scores = {"classes": counts} | {key: np.array([row[key] for row in rows]) for key in rows[0]}
    total = sed(scorer.z_scores, np.zeros(len(study), np.int64))
    scores |= suggest(counts, scores["sed"], total, scores["stability"])
    return study, scores, *_clustergram(scaled @ principal_axes(scaled, 1), counts, labelings)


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
