"""Ranks features by their likeness to some examples, and says in which variables the best agree and differ."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..graphs.places import Places
from ..runtime.feedback import InputError
from ..tables.data import Columns
from ..tables.moments import known_mean, mean_and_spread
from ..tables.similarity import distances_to, most_alike
from .similaroptions import SimilarOptions

AGREES, DIFFERS = 0.5, 1.0
"""In standard deviations, the gap within which a variable agrees, and that beyond which it differs."""
NAMED = 3
GROUPS = ("Example", "Most alike", "Fairly alike", "Less alike", "Left out")
"""Where a feature stands. The fairly alike are the rest of the best tenth."""


@dataclass(frozen=True)
class Compared:
    """The columns by which features are compared or described: `values` for the layer, and those of the `examples`."""

    fields: Sequence[str]
    titles: Sequence[str]
    values: np.ndarray
    examples: np.ndarray


@dataclass(frozen=True)
class Lookalikes:
    """`eligible` has the rows that could be ranked, the most alike first. `order` has those that are, which are
    fewer if they must be spaced apart, and `best` is the start of it.

    `distances` and `metres`, to the nearest example on the ground, have an entry for each row. `own` are the rows that
    are examples themselves. `targets` has the values of `variables` that each of the best is set against.
    """

    distances: np.ndarray
    metres: np.ndarray
    eligible: np.ndarray
    order: np.ndarray
    best: np.ndarray
    own: np.ndarray
    variables: Compared
    targets: np.ndarray

    @cached_property
    def groups(self) -> np.ndarray:
        """Each row's place in GROUPS, or -1 if it has no distance."""
        groups = np.where(np.isfinite(self.distances), 4, -1)
        tenth = self.eligible[: len(self.eligible) // 10]
        for group, rows in ((3, self.eligible), (2, tenth), (1, self.best), (0, self.own)):
            groups[rows] = group
        return groups

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        mean, spread = mean_and_spread(self.variables.values)
        return mean, np.where(spread > 0, spread, np.nan)

    @cached_property
    def gaps(self) -> np.ndarray:
        """How far each of the best lies above its target in each variable, in standard deviations."""
        return (self.variables.values[self.best] - self.targets) / self._moments[1]

    def agreeing(self, place: int) -> list[int]:
        """The variables in which one of the best agrees, starting with those in which the examples are most unusual."""
        unusual = np.abs(self.targets[place] - self._moments[0]) / self._moments[1]
        return [i for i in np.argsort(-unusual).tolist() if abs(self.gaps[place, i]) <= AGREES][:NAMED]

    def differing(self, place: int) -> list[int]:
        """The variables in which one of the best differs most."""
        sizes = np.abs(self.gaps[place])
        return [i for i in np.argsort(-sizes).tolist() if sizes[i] > DIFFERS][:NAMED]

    @cached_property
    def summary(self) -> Columns:
        """A row for each variable, starting with those in which the examples are most unusual."""
        (mean, spread), examples = self._moments, known_mean(self.variables.examples)
        sizes = known_mean(np.abs(self.gaps))
        columns = {
            "field": np.array(self.variables.fields),
            "alias": np.array(self.variables.titles),
            "examples": examples,
            "alike": known_mean(self.variables.values[self.best]),
            "overall": mean,
            "z": (examples - mean) / spread,
            "gap": sizes,
            "verdict": np.select(
                [sizes <= AGREES, sizes <= DIFFERS, sizes > DIFFERS], ["agrees", "near", "differs"], ""
            ),
        }
        order = np.argsort(-np.abs(columns["z"]), kind="stable")
        return {name: column[order] for name, column in columns.items()}


def _metres_from(places: Places, positions: np.ndarray, count: int) -> np.ndarray:
    from scipy.spatial import KDTree

    metres = np.full(count, np.nan)
    metres[places.rows] = places.ground.metres(KDTree(positions).query(places.positions)[0])
    return metres


def _spaced(order: np.ndarray, places: Places, count: int, metres: float) -> np.ndarray:
    """The rows in `order`, less each that lies within `metres` of an earlier one that stays."""
    from scipy.spatial import KDTree

    tree, place_of, reach = KDTree(places.positions), places.by_row(count), places.ground.chord(metres)
    kept, covered = [], place_of < 0
    for row in order.tolist():
        if not covered[row]:
            kept.append(row)
            covered[places.rows[tree.query_ball_point(places.positions[place_of[row]], reach)]] = True
    return np.array(kept, np.int64)


def find_lookalikes(
    basis: Compared,
    variables: Compared,
    own: np.ndarray,
    places: Places | None,
    positions: np.ndarray,
    options: SimilarOptions,
    *,
    embedding: bool,
) -> Lookalikes:
    """Rank the rows by `basis`, leaving out the examples' `own`, and describe the best by `variables`.

    `positions` are the examples' places on the ground, if they are known.
    """
    count, any_one = len(basis.values), options.match == "Any one"
    distances, nearest = distances_to(basis.values, basis.examples, embedding=embedding, nearest=any_one)
    if np.isnan(distances).all():
        raise InputError(
            "The examples have no values to compare: they are NULL, or every feature has the same. Choose other "
            "examples or other variables."
        )
    located = places is not None and places.ground.known and len(positions) > 0
    if (options.exclude_within or options.spacing) and not located:
        raise InputError("EXCLUDE_WITHIN and SPACING need layers with geometries and a CRS. Set them to 0.")
    metres = _metres_from(places, positions, count) if places and located else np.full(count, np.nan)
    too_near = np.flatnonzero(metres <= options.exclude_within) if options.exclude_within else own
    order = eligible = most_alike(distances, np.r_[own, too_near])
    if places and options.spacing:
        order = _spaced(order, places, count, options.spacing)
    if not len(order):
        raise InputError(
            "No feature is left to rank, since each is an example, is too near one, or lacks most of its values. "
            "Choose fewer examples, or a shorter EXCLUDE_WITHIN."
        )
    best = order[: options.count]
    average = np.tile(known_mean(variables.examples), (len(best), 1))
    targets = variables.examples[nearest[best]] if any_one else average
    return Lookalikes(distances, metres, eligible, order, best, own, variables, targets)
