"""The report of `profile`. It shows classes and areas, and never a record of the list."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..geodemographics.profiling import Base, ListProfile, MakeUp
from ..graphs.places import Places
from ..learning.description import Tier
from ..tables.data import Features, Grades
from ..tables.palettes import NO_VALUE
from . import charts
from .classes import TIER_NAMES, add_misfits, add_portraits, add_profiles, add_sizes, class_cells, class_map, counted
from .page import Cell, Page, Picture, heat

MOST_DESCRIBED = 200
"""The most classes that get a portrait and a column of their own."""
NO_CLASS = "No class in the layer"
MOST_CHARTED = 40
MOST_GROUPS, MOST_GROUP_CELLS = 40, 12_000
"""The most groups whose table is open at first, and the most cells that it may have at all."""
VERDICTS = {0.4: "very well", 0.2: "well", 0.1: "moderately well", 0.0: "only a little"}
"""Words for how far the Gini coefficient exceeds chance."""


@dataclass(frozen=True)
class Profiled:
    """All that the report shows. `others` is the top tier, profiled on the variables that weren't a model's inputs."""

    title: str
    features: Features
    places: Places | None
    base: Base
    tiers: Sequence[Tier]
    others: Tier | None
    listed: ListProfile | None
    gap_style: Grades
    make_up: MakeUp | None
    misfit: np.ndarray | None

    def on_map(self, places: Places, shades: np.ndarray) -> np.ndarray:
        """From a shade for each area of the base to one for each of the `places`."""
        by_row = np.full(len(self.features), -1)
        by_row[self.base.rows] = shades
        return by_row[places.rows]


def profile_report(found: Profiled, settings: Mapping[str, Any]) -> bytes:
    top, listed, places = found.tiers[0], found.listed, found.places
    unit = "area" if places is None or places.are_polygons else "feature"
    sizes = f"{counted(len(found.base.rows), unit)} in {len(top.legend):,} classes"
    if listed:
        title = f"A profile of {listed.name}"
        lead = f"This report shows which kinds of place the list '{listed.name}' comes from, among {sizes}."
    else:
        title, lead = f"The classes of {found.features.name}", f"This report describes {sizes}."
    page = Page(found.title or title, f"{lead} A class describes what is usual in its {unit}s, and not any one person.")
    outline = charts.Outline.of(places) if places else None
    if listed:
        _add_list(page, top, listed)
        if places and outline:
            _add_gaps(page, found, listed, places, outline)
    for name, tier in zip(TIER_NAMES, found.tiers):
        if len(tier.legend) > MOST_DESCRIBED:
            page.section(f"The {name}", f"There are {len(tier.legend):,}, too many to describe here. See the tables.")
            continue
        if listed or tier.above:
            page.section(f"The {name}")
        if places and outline:
            page.pictures(class_map(outline, found.on_map(places, tier.labels), tier.legend, NO_CLASS))
        if tier.profiles.fields:
            add_portraits(page, tier, unit)
        add_sizes(page, tier, unit)
        if tier.profiles.fields:
            add_profiles(page, tier)
    if found.others and len(top.legend) <= MOST_DESCRIBED:
        text = "These variables played no part in making the classes, so a clear pattern here is a fair test of them."
        page.section("Variables that weren't inputs", text)
        add_profiles(page, found.others)
    if found.make_up:
        _add_make_up(page, top, found.make_up)
    if found.misfit is not None and places and outline:
        add_misfits(page, found.misfit, outline, found.on_map(places, found.misfit), NO_CLASS)
    return page.render(settings)


def _number(value: float) -> int | None:
    return round(value) if np.isfinite(value) else None


def _add_list(page: Page, tier: Tier, listed: ListProfile) -> None:
    found, base = listed.penetration, "areas" if tier.profiles.population is None else "population"
    page.headlines(
        {
            "records counted": listed.matched,
            f"of the list is in the best fifth of the {base}": f"{found.top_fifth:.0f}%",
            "Gini coefficient": f"{found.gini:.2f}",
        }
    )
    page.section(
        "Which classes the list comes from",
        f"The index compares a class's share of the list with its share of the {base}. An index of 100 is the overall "
        "rate, 200 is twice that rate and 50 is half. Where a class's 95% interval includes 100, its difference from "
        "the overall rate could be chance, and it is left unshaded.",
    )
    if len(tier.legend) <= MOST_CHARTED:
        page.pictures(_index_chart(tier, listed))
    names, rows = class_cells(tier.legend), []
    for label in found.order.tolist():
        index, low, high = found.index[label], found.low[label], found.high[label]
        clear = np.log2(max(index, 1) / 100) / 2 if low > 100 or high < 100 else np.nan
        count = found.counts[label]
        rows.append(
            [
                names[label],
                f"{tier.profiles.shares[label]:.1f}%",
                round(count) if count % 1 == 0 else count,
                f"{found.shares[label]:.1f}%",
                heat(_number(index), clear),
                f"{low:,.0f} to {high:,.0f}" if np.isfinite(index) else None,
            ]
        )
    heads = ["Class", f"Share of {base}", "Count" if listed.weights_counted else "Sum of weights", "Share of list"]
    page.table([*heads, "Index", "95% interval"], rows)
    page.text(" ".join(listed.notes()) or "Every record of the list was counted.")

    gain = found.gini - found.chance_gini
    verdict = "no better than chance"
    if found.p <= 0.05:
        verdict = next((words for least, words in VERDICTS.items() if gain >= least), VERDICTS[0.0])
    page.section(
        "How well the classes tell the list apart",
        f"The classes tell this list apart {verdict}. Taking the classes with the highest index first, a fifth of the "
        f"{base} holds {found.top_fifth:.0f}% of the list. The Gini coefficient, which is 0 if every class has the "
        f"same rate and at most 1, is {found.gini:.2f}. A list of this size drawn at random would score about "
        f"{found.chance_gini:.2f}.",
    )
    page.pictures(_gains_chart(tier, listed, base))


def _index_chart(tier: Tier, listed: ListProfile) -> Picture:
    found = listed.penetration
    order = found.order[np.isfinite(found.index[found.order])]
    labels = [textwrap.shorten(tier.legend.labels[label], 60, placeholder="…") for label in order]
    left = 0.4 + 0.07 * max(map(len, labels))
    with charts.chart("Index", "", width=5.5 + left, height=0.9 + 0.26 * len(order), left=left) as axes:
        rows, colours = np.arange(len(order)), [tier.legend.colours[label] for label in order]
        axes.barh(rows, found.index[order] - 100, left=100, color=colours)
        axes.hlines(rows, found.low[order], found.high[order], color=charts.TEXT, linewidth=1.2)
        axes.axvline(100, color=charts.TEXT, linewidth=0.8)
        axes.set_yticks(rows, labels)
        axes.set(ylim=(len(order) - 0.4, -0.6), xlim=(0, None))
        return charts.finish(axes, "Each class's index, with a line for its 95% interval")


def _gains_chart(tier: Tier, listed: ListProfile, base: str) -> Picture:
    found = listed.penetration
    with charts.chart(f"Share of the {base}, %", "Share of the list, %", width=5.4, height=4.4) as axes:
        x, y = np.vstack([[0, 0], found.gains]).T
        axes.fill(x, y, color=charts.INK, alpha=0.08, linewidth=0)
        axes.plot([0, 100], [0, 100], "--", color="grey", linewidth=1, label="No difference between classes")
        axes.plot(x, y, color=charts.INK, label="This list")
        if len(tier.legend) <= MOST_CHARTED:
            axes.scatter(*found.gains.T, color=[tier.legend.colours[label] for label in found.order], zorder=3)
        axes.legend(loc="lower right")
        return charts.finish(axes, "The gains curve. The further it bows above the diagonal, the better.")


def _add_gaps(page: Page, found: Profiled, listed: ListProfile, places: Places, outline: charts.Outline) -> None:
    page.section(
        "Where demand may be unmet",
        "An area's expected count is what it would have at the rate of its class. Blue areas have fewer records than "
        "that, and red areas more. A few areas will stand out by chance alone, so look for clusters of one colour.",
    )
    style, gaps = found.gap_style, listed.gaps
    shades = np.where(np.isnan(gaps), -1, np.searchsorted(style.breaks[0], gaps))
    labels = [*style.labels, "No class or no people, or a class with no records"]
    page.pictures(outline.map(found.on_map(places, shades), [*style.colours, NO_VALUE], "", labels))


def _add_make_up(page: Page, tier: Tier, make_up: MakeUp) -> None:
    base = "areas" if tier.profiles.population is None else "people"
    page.section(f"The make-up of each {make_up.field}", f"The percentage of each one's {base} in each class.")
    if make_up.areas.size > MOST_GROUP_CELLS:
        page.text(f"With {len(make_up.groups):,} groups, this is too large to show here. See the output GROUPS.")
        return
    columns: dict[str, np.ndarray] = {base.title(): make_up.people.sum(axis=1)}
    if make_up.actual is not None and make_up.expected is not None:
        columns |= {"Actual count": make_up.actual.sum(axis=1), "Expected count": make_up.expected.sum(axis=1)}
    rows = [
        [
            group or "(blank)",
            *(heat(_number(share), share / 100) if share else "" for share in shares),
            *(_number(column[row]) for column in columns.values()),
        ]
        for row, (group, shares) in enumerate(zip(make_up.groups, make_up.shares))
    ]
    chips = [Cell(code, chip=colour) for code, colour in zip(tier.legend.codes, tier.legend.colours)]
    folded = f"All {len(rows):,} groups" if len(rows) > MOST_GROUPS else ""
    page.table([make_up.field, *chips, *columns], rows, folded=folded)
