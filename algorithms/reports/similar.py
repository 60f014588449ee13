"""The report of `similar`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..graphs.places import Places
from ..learning.lookalikes import AGREES, DIFFERS, GROUPS, Lookalikes
from ..learning.wording import tidy_header
from ..tables.palettes import NO_VALUE
from .charts import Outline
from .classes import counted
from .page import Page, heat, show

MOST_ROWS = 30
MOST_LISTED, MOST_PINS = 100, 30


def _add_list(page: Page, found: Lookalikes, labels: Sequence[str]) -> None:
    variables = found.variables

    def described(place: int, which: list[int]) -> str:
        values, targets = variables.values[found.best[place]], found.targets[place]
        parts = [f"{tidy_header(variables.titles[i])} ({show(values[i])} against {show(targets[i])})" for i in which]
        return "; ".join(parts) or "Nothing"

    page.section(
        "The look-alikes",
        f"A variable agrees if it is within {AGREES:g} of a standard deviation of the examples, and differs if it is "
        f"more than {DIFFERS:g} away. Each is given as the look-alike's value against the examples'. The agreements "
        "that are named are those in which the examples are most unusual.",
    )
    rows = [
        [
            place + 1,
            labels[row] if labels and labels[row] else f"Row {row + 1:,}",
            f"{found.distances[row]:.2f}",
            f"{found.metres[row] / 1000:,.1f}" if np.isfinite(found.metres[row]) else None,
            described(place, found.agreeing(place)),
            described(place, found.differing(place)),
        ]
        for place, row in enumerate(found.best[:MOST_LISTED].tolist())
    ]
    page.table(["Rank", "Feature", "Distance", "Km away", "Agrees in", "Differs in"], rows)


def _add_variables(page: Page, found: Lookalikes) -> None:
    page.section(
        "What the look-alikes share with the examples",
        "The variables in which the examples are most unusual come first. Red means that the examples are above the "
        "layer's average, and blue that they are below. The gap is how far a look-alike usually is from the examples, "
        "in standard deviations.",
    )
    columns = [
        found.summary[name].tolist() for name in ("alias", "examples", "z", "alike", "overall", "gap", "verdict")
    ]
    rows = [
        [tidy_header(title), heat(examples, z / 3), alike, overall, f"{gap:.2f}" if verdict else None, verdict]
        for title, examples, z, alike, overall, gap, verdict in zip(*columns)
    ]
    head = ["Variable", "Examples", "Look-alikes", "Whole layer", "Gap", "Verdict"]
    page.table(head, rows[:MOST_ROWS])
    if len(rows) > MOST_ROWS:
        page.table(head, rows[MOST_ROWS:], folded=f"The other {counted(len(rows) - MOST_ROWS, 'variable')}")


def similar_report(
    layer: str,
    example_layer: str,
    by: str,
    found: Lookalikes,
    places: Places | None,
    colours: Sequence[str],
    labels: Sequence[str],
    figures: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> bytes:
    """`by` says what the features were compared by, and `colours` are those of the groups."""
    examples = counted(figures["EXAMPLE_COUNT"], "example")
    page = Page(
        f"Look-alikes in {layer}",
        f"The features that are most like {examples} from {example_layer}, compared by {by}.",
    )
    page.headlines(
        {
            "features ranked": figures["RANKED"],
            "distance of the best look-alike": f"{figures['BEST_DISTANCE']:.2f}",
            "distance of a typical feature": f"{figures['MEDIAN_DISTANCE']:.2f}",
        }
    )
    page.text(
        "Distance measures unlikeness, in standard deviations, and 0 is a perfect match. If the best distance is "
        "close to the typical one, then nothing in the layer is much like the examples."
    )
    if places:
        meanings = [
            "An example",
            f"The {len(found.best):,} most alike",
            "Fairly alike: the best tenth",
            "Less alike",
            "Left out, as too near an example",
        ]
        shades = found.groups[places.rows]
        key = [meanings[group] if (shades == group).any() else "" for group in range(len(GROUPS))]
        place_of, ranked = places.by_row(len(found.groups)), list(enumerate(found.best[:MOST_PINS], 1))
        marked = [(row, str(rank)) for rank, row in reversed(ranked)] + [(row, "") for row in found.own[:MOST_PINS]]
        pins = [(place_of[row], text) for row, text in marked if place_of[row] >= 0]
        key.append("Too few values to compare")
        page.pictures(Outline.of(places).map(shades, [*colours, NO_VALUE], "The numbers are ranks.", key, pins))
    _add_list(page, found, labels)
    _add_variables(page, found)
    return page.render(settings)
