"""The report of `change`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..geodemographics.drift import CAUSES
from ..geodemographics.transitions import KINDS, Transitions, common_numbers
from ..geodemographics.years import QUESTIONS, Comparison
from ..graphs.places import Places
from ..learning.wording import tidy_header
from ..tables.palettes import NO_VALUE
from .charts import Outline
from .classes import class_cells, counted
from .flows import flow_diagram
from .page import Cell, Page, heat

MOST_COLUMNS, MOST_FLOWS, MOST_ROWS = 14, 40, 15
MEANINGS = (
    "Its own values moved toward the new class by more than the city's did.",
    "It was carried along by a shift that all areas shared.",
    "The border between the two classes moved across it.",
    "Its values moved no nearer the new class. Its neighbours, or other variables, decided.",
)
EVIDENCE = {
    "variables": "Firmness is 0 for an area whose values lie midway between the two classes' means, and 1 for one at "
    "its own class's mean.",
    "certainty": "Firmness is the lower of the area's certainties in the two years.",
}


def _add_maps(page: Page, found: Comparison, places: Places, colours: Sequence[str]) -> None:
    moves, outline, grey = found.transitions, Outline.of(places), "No class in one of the years"
    kinds, gained = np.full(found.count, -1), np.full(found.count, -1)
    kinds[moves.rows] = moves.kinds
    key = [kind if (moves.kinds == place).any() else "" for place, kind in enumerate(KINDS)]
    page.pictures(outline.map(kinds[places.rows], [*colours, NO_VALUE], "Where areas changed class", [*key, grey]))
    after, marked = moves.legends[1], moves.kinds >= KINDS.index("Firm change")
    if marked.any():
        gained[moves.rows] = np.where(marked, moves.labels[1], len(after))
        caption = f"The new class of each area that changed{' firmly' if found.evidence else ''}"
        shades, key = [*after.colours, colours[0], NO_VALUE], [*after.labels, "Other areas", grey]
        page.pictures(outline.map(gained[places.rows], shades, caption, key))


def _add_transitions(page: Page, found: Comparison) -> None:
    moves = found.transitions
    (before, after), counts, table = moves.legends, moves.counts(), moves.table()
    pairing = " The years' classes were paired by the areas that they share." if found.paired_by_areas else ""
    page.section("Moves between the classes", f"Earlier classes are on the left.{pairing}")
    order = np.argsort(common_numbers(moves.partners, len(before)))
    stayed = np.arange(len(before))[:, None] == moves.partners
    if max(counts.shape) <= MOST_FLOWS:
        page.pictures(flow_diagram(counts, before, after, order, stayed))
    if len(after) <= MOST_COLUMNS:
        page.subsection("Transition table", "Each row is an earlier class, and each column a later one.")
        rows = [
            [label, *(Cell(counts[old, new], strong=stayed[old, new]) for new in order), counts[old].sum()]
            for old, label in enumerate(class_cells(before))
        ]
        head = ["From", *(Cell(after.codes[new], chip=after.colours[new]) for new in order), "All"]
        page.table(head, [*rows, ["All", *counts.sum(axis=0)[order], counts.sum()]])
    old, new = np.nonzero(counts)
    largest = [row for row in np.argsort(-table["areas"], kind="stable") if table["changed"][row]][:MOST_ROWS]
    if largest:
        page.subsection("The largest moves")
        starts, ends, firm = class_cells(before), class_cells(after), table["firm"].tolist()
        rows = [
            [starts[old[i]], ends[new[i]], table["areas"][i], f"{table['share'][i]:.1f}%", firm[i]] for i in largest
        ]
        page.table(["From", "To", "Areas", "Share of the earlier class", "Firm"], rows)


def _add_causes(page: Page, moves: Transitions, causes: np.ndarray) -> None:
    page.subsection("What carried each area across")
    firm = moves.kinds == KINDS.index("Firm change")
    counts, firm_counts = (np.bincount(causes[among], minlength=len(CAUSES)) for among in (moves.changed, firm))
    page.table(["Cause", "Meaning", "Areas", "Firm"], list(zip(CAUSES, MEANINGS, counts, firm_counts)))


def _add_city(page: Page, found: Comparison, figures: Mapping[str, Any]) -> None:
    page.subsection(
        "The whole city",
        f"The average area shifted by {figures['CITY_SHIFT']:.2f} standard deviations on a typical variable. If each "
        "area is simply given the earlier class that its own values are nearest, then "
        f"{figures['ABSOLUTE_SHARE']:.1f}% of the areas change class. With the whole city's shift taken away, "
        f"{figures['RELATIVE_SHARE']:.1f}% do. These variables shifted most.",
    )
    columns = [found.shifts[name].tolist()[:MOST_ROWS] for name in ("alias", "before", "after", "z")]
    rows = [[tidy_header(title), before, after, heat(f"{z:+.2f}", z)] for title, before, after, z in zip(*columns)]
    page.table(["Variable", "Mean before", "Mean after", "Shift, in standard deviations"], rows)


def _add_classes(page: Page, found: Comparison) -> None:
    moves, table = found.transitions, found.transitions.classes()
    cells = [*class_cells(moves.legends[0]), *np.array(class_cells(moves.legends[1]))[moves.partners < 0]]
    stayed = [f"{share:.0f}%" if np.isfinite(share) else None for share in table["stayed"]]
    columns = {"Class": cells, "Before": table["areas_before"], "After": table["areas_after"], "Stayed": stayed}
    text = "The sizes are numbers of areas."
    if moves.drift:
        text += (
            " A class's shift is how far its average has moved, in standard deviations. Its own shift is what remains "
            "when the whole city's is taken away."
        )

        def largest(shifts: np.ndarray) -> str:
            top = [i for i in np.argsort(-np.abs(shifts))[:2] if abs(shifts[i]) >= 0.25]
            return "; ".join(f"{tidy_header(found.titles[i])} ({shifts[i]:+.1f})" for i in top)

        for head, name in (("Shift", "shift"), ("Own shift", "own_shift")):
            columns[head] = [f"{size:.2f}" if np.isfinite(size) else None for size in table[name]]
        columns["Verdict"] = table["verdict"].tolist()
        columns["Largest own shifts"] = list(map(largest, moves.drift.class_shifts))
    page.subsection("Each class", text)
    page.table(list(columns), list(zip(*columns.values())))


def change_report(
    found: Comparison,
    places: Places | None,
    colours: Sequence[str],
    figures: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> bytes:
    """`colours` are those of KINDS."""
    moves = found.transitions
    page = Page(
        f"Change from {found.layers[0]} to {found.layers[1]}",
        f"{counted(figures['MATCHED'], 'area')} were compared, of which {figures['BY_OVERLAP']:,} were linked to the "
        f"earlier year by where they lie. Another {figures['UNMATCHED']:,} had no class in one of the years.",
    )
    headlines = {"of the areas changed class": f"{figures['CHANGED_SHARE']:.1f}%"}
    if moves.people is not None:
        headlines["of the people live in them"] = f"{figures['PEOPLE_SHARE']:.1f}%"
    if found.evidence:
        headlines |= {"firm changes": figures["FIRM"], "near ties": figures["NEAR_TIES"]}
    page.headlines(headlines)
    page.text(found.summary)
    page.section("Which question this answers", QUESTIONS[found.definitions])
    page.section(
        "Firm changes and near ties",
        "A change is firm if the area was clearly in its old class and is clearly in its new one. Otherwise it is a "
        "near tie, which a small difference in the data could reverse. "
        + (
            f"{EVIDENCE[found.evidence]} A firm change needs {moves.least_firmness:g} or more in both years."
            if found.evidence
            else "These layers have no fields of certainty, so choose their variables in FIELDS to tell the two apart."
        ),
    )
    if places:
        _add_maps(page, found, places, colours)
    _add_transitions(page, found)
    page.section(
        "Did the area move, its class, or the whole city?",
        "" if moves.drift else "To learn this, choose in FIELDS the variables that both years were classified on.",
    )
    if moves.drift:
        _add_causes(page, moves, moves.drift.causes)
        _add_city(page, found, figures)
    _add_classes(page, found)
    return page.render(settings)
