"""Compares two years' classified layers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..graphs.places import Places
from ..learning.agreement import cross_table
from ..learning.existing import describe_existing
from ..learning.legend import Legend
from ..learning.profiles import head_counts
from ..runtime.feedback import InputError, log
from ..tables.categories import Classes, with_text
from ..tables.data import Categories, Columns, Features
from ..tables.fieldlists import require
from ..tables.units import check_same_units
from .changeoptions import FIXED, REFITTED, ChangeOptions, certainty_field
from .drift import Drift
from .linking import Links, link_years
from .transitions import Transitions, common_numbers, pair_classes, shifts_table

LEAST_FIRMNESS = {"variables": 0.2, "certainty": 0.5, "": 0.0}
QUESTIONS = {
    FIXED: "One model defined the classes of both years, as 'Apply a model' does. The changes therefore answer this "
    "question: judged by the same fixed standards, which areas are now a different kind of place? A shift in the whole "
    "city counts as change. Classifying the later year afresh answers a different question, and gives another figure.",
    REFITTED: "Each year was classified afresh, as 'Classify areas' does even when it follows an earlier model. The "
    "changes therefore answer this question: which areas are now grouped with different company? The classes "
    "themselves were redrawn, so an area can change class without changing at all, and a shift in the whole city "
    "mostly doesn't count. To judge both years by the same standards, apply the earlier model to the later year.",
    "Auto": "The layers don't say how their classes were made, and the meaning of a change depends on that. If one "
    "model defined both years' classes, as 'Apply a model' does, the changes show which areas are now a different kind "
    "of place by fixed standards. If each year was classified afresh, they show which areas are now grouped with "
    "different company, and an area can change class without changing at all. Set DEFINITIONS to say which it was.",
}
"""What a change of class means, by how the classes were defined."""
BECAUSE = (
    "the area itself changed",
    "the whole city changed",
    "the classes moved",
    "of something other than the area's own values",
)


@dataclass(frozen=True)
class Year:
    """One year's layer. `labels` gives each row's place in the `legend`, or -1."""

    features: Features
    id_field: str | None
    legend: Legend
    labels: np.ndarray
    certainty: np.ndarray | None

    @classmethod
    def of(cls, features: Features, class_field: str, id_field: str | None, style: Categories | None) -> Year:
        features = with_text(features, [class_field, id_field])
        field = require(class_field, list(features.text), features.name)
        classes = Classes.of(features, field, np.arange(len(features)))
        rows = np.flatnonzero(classes.labels >= 0)
        codes = {field: np.array(classes.names)[classes.labels[rows]]}
        legend = describe_existing(features, codes, rows, [], None, style=style)[0].legend
        labels = np.array([*map(legend.codes.index, classes.names), -1])[classes.labels]
        certain = certainty_field(field, list(features.numbers))
        id_field = id_field and require(id_field, list(features.text), features.name)
        return cls(features, id_field, legend, labels, features.matrix([certain]) if certain else None)


@dataclass(frozen=True)
class Comparison:
    """`cover` is the share of each compared area that its earlier class covered, and `by_code` marks the later rows
    that were linked by code. `evidence` is what firmness was judged by: "variables", "certainty" or nothing.
    """

    layers: tuple[str, str]
    count: int
    transitions: Transitions
    cover: np.ndarray
    by_code: np.ndarray
    paired_by_areas: bool
    evidence: str
    titles: Sequence[str]
    shifts: Columns
    definitions: str

    @property
    def summary(self) -> str:
        """The findings in a sentence or two."""
        moves = self.transitions
        text = f"{moves.changed.sum():,} of {len(moves.rows):,} areas changed class."
        if moves.drift and moves.changed.any():
            counts = np.bincount(moves.drift.causes[moves.changed])
            reasons = [f"{counts[i]:,} because {BECAUSE[i]}" for i in np.argsort(-counts, kind="stable") if counts[i]]
            text += f" They did so for these reasons: {'; '.join(reasons)}."
        return text


def _values(earlier: Year, later: Year, links: Links, fields: Sequence[str], same_units: bool) -> list[np.ndarray]:
    """Each later area's variables in the two years."""
    if not same_units:
        check_same_units(earlier.features, later.features, fields)
    return [links.average(earlier.features.matrix(fields)), later.features.matrix(fields)]


def compare_years(
    earlier: Year,
    later: Year,
    places: Places | None,
    fields: Sequence[str],
    population: str | None,
    options: ChangeOptions,
) -> Comparison:
    """`places` are the later year's, if it has geometries."""
    links = link_years(earlier.features, later.features, places, earlier.id_field, later.id_field)
    before, cover = links.classes(earlier.labels)
    rows, names = np.flatnonzero((before >= 0) & (later.labels >= 0)), (earlier.features.name, later.features.name)
    if not len(rows):
        raise InputError(
            f"No classified area of '{names[1]}' lies on a classified area of '{names[0]}'. Check that the layers "
            "cover the same place and have the right CRS, or join them by ID_FIELD."
        )
    if unmatched := len(before) - len(rows):
        log.warning(f"{unmatched:,} areas of '{names[1]}' have no class in one of the years, so they aren't compared.")
    labels, legends, cover = (before[rows], later.labels[rows]), (earlier.legend, later.legend), cover[rows]
    counts = cross_table(*labels, (len(legends[0]), len(legends[1])))
    partners, by_areas = pair_classes(*legends, counts, options.pair_classes)

    titles = [later.features.aliases.get(name, name) for name in fields]
    drift, shifts, evidence, firmness = None, {}, "", np.full(len(rows), np.nan)
    if fields:
        years = [values[rows] for values in _values(earlier, later, links, fields, options.same_units)]
        numbers, classes = common_numbers(partners, len(legends[0])), len(legends[0]) + int((partners < 0).sum())
        drift = Drift.of(years[0], years[1], labels[0], numbers[labels[1]], classes, options.definitions == FIXED)
        shifts, evidence, firmness = shifts_table(fields, titles, years, drift), "variables", drift.firmness
    elif earlier.certainty is not None and later.certainty is not None:
        evidence, firmness = "certainty", np.minimum(links.average(earlier.certainty), later.certainty)[rows, 0]
    least = LEAST_FIRMNESS[evidence] if options.firmness is None else options.firmness
    # An area that was split evenly between two earlier classes was clearly in neither.
    firmness = np.minimum(firmness, np.clip(2 * cover - 1, 0, 1))
    people = head_counts(later.features.matrix([population], rows)[:, 0]) if population else None
    transitions = Transitions(rows, legends, labels, partners, firmness, least, people, drift)
    found = Comparison(
        names, len(before), transitions, cover, links.by_code, by_areas, evidence, titles, shifts, options.definitions
    )
    log.info(found.summary)
    log.info(QUESTIONS[options.definitions])
    return found
