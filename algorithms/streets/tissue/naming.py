"""Names for classes of urban fabric. A model wrote the words and the kinds below, so they are model-labelled."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...learning.description import SHADES, subclass_colours
from ...learning.kmeans import kmeans, known_means, squared_distances
from ...learning.legend import Legend
from ...runtime.feedback import InputError
from ...tables.data import Columns
from ..typology import Classes, nearest_class
from .measures import BUILDING_MEASURES, FIELD, PLACES, describe, scaled

TRAITS = ("density", "block_area", "straightness", "square_blocks", "cul_de_sacs", "junctions", "dead_ends")
SPREADS = np.array([0.45, 1.15, 0.2, 0.28, 0.27, 0.65, 0.45])
"""The standard deviation of each trait, as the network reads it, over the cities that the bundled model learnt from."""
KINDS = {
    "Compact small blocks, as in old towns": ("#cc6677", (20, 1.6, 0.47, 0.42, 0.10, 6.0, 1.0)),
    "Street grid": ("#332288", (17, 1.7, 0.76, 0.78, 0.02, 5.0, 0.2)),
    "Fine web of lanes, as in informal settlements": ("#882255", (38, 0.8, 0.42, 0.45, 0.20, 8.0, 3.0)),
    "Dense streets with many dead ends": ("#117733", (19.5, 4.0, 0.50, 0.42, 0.31, 6.6, 3.8)),
    "Loose irregular blocks, as on estates": ("#e69f00", (14.5, 4.5, 0.50, 0.30, 0.10, 4.2, 0.8)),
    "Loops and cul-de-sacs, as in suburbs": ("#44aa99", (12, 15, 0.44, 0.12, 0.36, 4.2, 2.8)),
    "Large plots on straight roads, as in industrial areas": ("#88ccee", (10, 9.0, 0.68, 0.35, 0.15, 2.8, 0.6)),
    "Open roads": ("#999933", (5.5, 30, 0.60, 0.05, 0.40, 0.6, 0.2)),
}
"""The kinds of fabric that planners tell apart, each with its colour and its typical values of the `TRAITS`."""
SUBCLASSES = 3
UNNAMED = ("compactness", "elongation", "joined_area")
"""Measures of buildings that say too little to a reader to lead a name."""
MARKED = 0.4
"""A class is named for its buildings, places or fields if they are this many standard deviations from the mean."""


def nearest_kind(traits: np.ndarray) -> np.ndarray:
    """The number among `KINDS` of each row of `scaled` traits."""
    typical = scaled(dict(zip(TRAITS, np.array([values for _, values in KINDS.values()]).T)), TRAITS)
    return squared_distances(traits / SPREADS, typical / SPREADS).argmin(axis=1)


def _words(deviations: np.ndarray, names: Sequence[str], least: float = 0) -> list[str]:
    """Words for the measures that deviate by more than `least`, the furthest first."""
    order = np.argsort(-np.abs(np.nan_to_num(deviations)), kind="stable")
    return [
        describe(names[i]).more if deviations[i] > 0 else describe(names[i]).less
        for i in order
        if abs(deviations[i]) > least
    ]


def _qualified(name: str, words: Sequence[str]) -> str:
    """A name with more words, which take the place of its example of where it is found."""
    return f"{name.partition(', as ')[0]}{',' if ':' in name else ':'} {', '.join(words)}" if words else name


def _told_apart(stems: Sequence[str], means: np.ndarray, names: Sequence[str]) -> list[str]:
    """The `stems`, with words added to those that repeat, for how each one's `means` differ from its namesakes'."""
    found: list[str] = []
    for number, stem in enumerate(stems):
        namesakes = [other for other, name in enumerate(stems) if name == stem and other != number]
        if not namesakes:
            found.append(stem)
            continue
        # A word is used only if it is true against every namesake; failing that, against their mean.
        gaps = means[number] - means[namesakes]
        leads = np.maximum(gaps.min(axis=0), 0) + np.minimum(gaps.max(axis=0), 0)
        words = [word for word in _words(leads + 0.01 * gaps.mean(axis=0), names) if word not in stem]
        options = [_qualified(stem, words[:count]) for count in (1, 2, 3)]
        found.append(next((name for name in options if name not in found), f"{stem} ({number + 1})"))
    return found


def _standard(measures: Columns) -> np.ndarray:
    values = scaled(measures, list(measures))
    known = np.ma.masked_invalid(values)
    return ((known - known.mean(axis=0)) / np.ma.maximum(known.std(axis=0), 0.05)).filled(np.nan)


def _class_means(values: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """NaN for a measure that is unknown in most of a class."""
    shares = known_means(np.isfinite(values).astype(float), labels, count)
    return np.where(shares > 0.5, known_means(values, labels, count), np.nan)


def _marks(deviations: np.ndarray, names: Sequence[str]) -> list[str]:
    """Two words or so for what marks a class's buildings, places and fields, with each of those heard in turn."""
    groups = (
        [name in BUILDING_MEASURES and name not in UNNAMED for name in names],
        [name.startswith(PLACES) for name in names],
        [name.startswith(FIELD) for name in names],
    )
    found = [words for members in groups if (words := _words(deviations * members, names, MARKED))]
    return found[0][:2] if len(found) == 1 else [words[0] for words in found]


def name_classes(measures: Columns, labels: np.ndarray, count: int) -> Legend:
    """Each class takes the name of its nearest kind, and words for what else marks it."""
    names, means = list(measures), _class_means(_standard(measures), labels, count)
    kinds = nearest_kind(np.nan_to_num(known_means(scaled(measures, TRAITS), labels, count)))
    stems = [_qualified(list(KINDS)[kind], _marks(row, names)) for kind, row in zip(kinds, means)]
    return Legend.named(_told_apart(stems, means, names))


def with_subclasses(centres: np.ndarray, legend: Legend, pooled: np.ndarray, measures: Columns, seed: int) -> Classes:
    """Two tiers: k-means splits each class, and each part is named for how it differs from the others."""
    labels, parts = nearest_class(pooled, centres), []
    for label, centre in enumerate(centres):
        members = pooled[labels == label]
        try:
            parts.append(kmeans(members, SUBCLASSES, seed=seed, starts=10) if len(members) >= 30 else centre[None])
        except InputError:  # they are all alike
            parts.append(centre[None])
    parents = [label for label, part in enumerate(parts) for _ in part]
    codes = [f"{label}{letter}" for label, part in enumerate(parts, 1) for letter in "abc"[: len(part)]]
    unnamed = Classes(centres, [legend, Legend.named(codes, codes)], np.concatenate(parts))
    means = _class_means(_standard(measures), unnamed.sublabels(pooled, labels), len(codes))
    names = _told_apart([legend.names[parent] for parent in parents], means, list(measures))
    lower = Legend(names, subclass_colours(legend, parents, SHADES[0]), codes, [False] * len(codes))
    return Classes(centres, [legend, lower], unnamed.subcentres)


def classes_of_kinds(pooled: np.ndarray, measures: Columns, seed: int) -> Classes:
    """A class for each of the `KINDS`, centred on the mean embedding of the places whose traits are nearest to it."""
    centres = known_means(pooled, nearest_kind(scaled(measures, TRAITS)), len(KINDS))
    plain = Legend.named(list(KINDS))
    legend = Legend(plain.names, [colour for colour, _ in KINDS.values()], plain.codes, plain.given)
    return with_subclasses(centres, legend, pooled, measures, seed)
