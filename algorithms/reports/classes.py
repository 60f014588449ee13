"""The parts of a report that describe one tier of classes: its map, pen portraits, sizes and profiles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..learning.description import Tier
from ..learning.legend import Legend
from ..learning.naming import amount
from ..learning.wording import tidy_header
from ..tables.palettes import NO_VALUE
from .charts import Outline
from .page import Card, Cell, Page, Picture, heat

TIER_NAMES = ("classes", "subclasses", "third-tier classes")
MISFIT_COLOURS = ("#e4ebf5", "#b2182b", NO_VALUE)
MOST_ROWS = 30
MOST_COLUMNS = 12
DEEPEST = 1.5
"""The z-score that takes the deepest red or blue."""


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def class_map(outline: Outline, labels: np.ndarray, legend: Legend, grey: str) -> Picture:
    """`grey` says why a feature has no class."""
    caption = "White parts of the map aren't covered by the layer." if outline.kind == "polygons" else ""
    return outline.map(labels, [*legend.colours, NO_VALUE], caption, [*legend.labels, grey])


def class_cells(legend: Legend) -> list[Cell]:
    """Each class's code and name, after a chip of its colour."""
    return [Cell(label, chip=colour) for label, colour in zip(legend.labels, legend.colours)]


def add_portraits(page: Page, tier: Tier, unit: str = "area") -> None:
    profiles, cards = tier.profiles, []
    if tier.above is None:
        weighting = "equally" if profiles.population is None else "in proportion to its people"
        page.text(f"Each portrait sets a class's average against the overall average. Each {unit} counts {weighting}.")
    for label, (title, colour) in enumerate(zip(tier.legend.labels, tier.legend.colours)):
        size = counted(profiles.sizes[label], unit)
        if profiles.population is not None:
            size += f" and {profiles.population[label]:,.0f} people"
        share = f"{profiles.shares[label]:.1f}% of the {unit + 's' if profiles.population is None else 'people'}"
        cards.append(Card(title, colour, f"{size}: {share}", [tier.portraits[label]]))
    page.cards(cards)


def add_sizes(page: Page, tier: Tier, unit: str = "area") -> None:
    profiles = tier.profiles
    columns: dict[str, Sequence[Any]] = {"Class": class_cells(tier.legend), f"{unit.title()}s": profiles.sizes.tolist()}
    if profiles.population is not None:
        columns["People"] = [round(people) for people in profiles.population]
    shares = [Cell(f"{share:.1f}%", bar=share / profiles.shares.max()) for share in profiles.shares]
    columns[f"Share of {unit + 's' if profiles.population is None else 'people'}"] = shares
    page.subsection("Sizes")
    page.table(list(columns), list(zip(*columns.values())))


def add_profiles(page: Page, tier: Tier) -> None:
    """Heat maps of the index scores. Those of the top tier are also given in full, and in the original units."""
    profiles, width = tier.profiles, len(tier.profiles.fields)
    page.subsection(
        "Profiles",
        "An index of 100 is the overall average, 200 is twice that and 50 is half. Red is above the average and blue "
        "is below, and the deeper the colour, the more unusual the value. A variable that can be negative has no "
        "index, and shows its mean."
        + (f" The table has the {MOST_ROWS} that best tell the classes apart." if width > MOST_ROWS else ""),
    )
    telling = profiles.most_telling(MOST_ROWS)
    for labels in _columns(tier):
        first, last = tier.legend.codes[labels[0]], tier.legend.codes[labels[-1]]
        which = f", classes {first} to {last}" if len(labels) < len(tier.legend) else ""
        _heat_table(page, tier, labels, telling, "")
        if tier.above is None and width > MOST_ROWS:
            _heat_table(page, tier, labels, range(width), f"All {width} variables{which}")
        means = range(width) if tier.above is None else telling
        _heat_table(page, tier, labels, means, f"Means in the original units{which}", indexed=False)


def add_misfits(page: Page, misfit: np.ndarray, outline: Outline, shades: np.ndarray, grey: str) -> None:
    """`misfit` has a flag for each classified area, and `shades` has 1, 0 or -1 for each feature on the map."""
    page.section(
        "Where to take care",
        "A classification that takes account of neighbours gives a smoother map, and can hide a small pocket that "
        "differs from the areas around it. Such an area is called a misfit: its own values fit another class much "
        "better than the one that it was given.",
    )
    if not misfit.any():
        page.text("This classification has no misfits.")
        return
    page.text(
        f"The misfits number {misfit.sum():,}, which is {misfit.mean():.1%} of the areas. In the layer, the field "
        "misfit marks them, and own_class gives the class that their own values fit best."
    )
    page.pictures(outline.map(shades, MISFIT_COLOURS, "", ["Not a misfit", "Misfit", grey]))


def _columns(tier: Tier) -> list[list[int]]:
    """The classes in runs that fit across a page, keeping together those with one parent."""
    families: dict[int, list[int]] = {}
    for label in range(len(tier.legend)):
        families.setdefault(tier.parents[label] if tier.above else label, []).append(label)
    runs: list[list[int]] = []
    for family in families.values():
        if runs and len(runs[-1]) + len(family) <= MOST_COLUMNS:
            runs[-1] += family
        else:
            runs.append(family)
    return runs


def _heat_table(
    page: Page, tier: Tier, labels: Sequence[int], variables: Sequence[int], folded: str, *, indexed: bool = True
) -> None:
    profiles, legend = tier.profiles, tier.legend

    def mean(value: float, i: int) -> str | None:
        return amount(profiles.terms[i], value) if np.isfinite(value) else None

    def cell(label: int, i: int) -> Cell:
        index = profiles.index[label, i]
        shown = round(index) if indexed and np.isfinite(index) else mean(profiles.means[label, i], i)
        return heat(shown, profiles.z[label, i] / DEEPEST)

    heads = ["Variable", *(Cell(legend.codes[label], chip=legend.colours[label]) for label in labels), "Overall"]
    rows = [
        [tidy_header(profiles.titles[i]), *(cell(label, i) for label in labels), mean(profiles.overall[i], i)]
        for i in variables
    ]
    page.table(heads, rows, folded=folded)
