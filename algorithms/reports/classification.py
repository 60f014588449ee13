"""The reports of `classify` and `cluster`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..graphs.places import Places
from ..learning.legend import Legend
from ..learning.profiles import Profiles
from ..tables.palettes import NO_VALUE
from . import charts
from .page import Card, Cell, Page, heat, show

if TYPE_CHECKING:
    from ..geodemographics.methods import Fitted
    from ..geodemographics.model import Classifier
    from ..graphs.study import Study

MARKS = 4
HEAT_ROWS = 30
SCORE_HEADS = {"sed": "SED (lower is better)", "clustered": "Clustered %", "same_links": "Same-class links"}
SCORES_EXPLAINED = (
    "SED is the mean squared distance from an area to its class's mean, in z-scores: how unlike a class's areas are. "
    "Clustered % is the share of areas with more neighbours of their own class than chance would give (p ≤ 0.05). "
    "Gaining on one usually costs on the other."
)


def add_classes(page: Page, places: Places | None, labels: np.ndarray, profiles: Profiles, legend: Legend) -> None:
    """A map of the `places`, a card for each class, and heat maps of the profiles."""
    if places is not None:
        page.pictures(charts.place_map(places, labels, [*legend.colours, NO_VALUE], ""))
    page.section("The classes", "What marks each out, with its mean and the mean of all.")
    cards = []
    for label, (title, colour, size) in enumerate(zip(legend.labels, legend.colours, profiles.sizes)):
        lines = []
        for sign, word in ((1, "High"), (-1, "Low")):
            marks = [
                f"{profiles.titles[i]} ({show(profiles.means[label, i])} against {show(profiles.overall[i])})"
                for i in profiles.marks(label, sign, MARKS)
            ]
            lines += [f"{word}: {'; '.join(marks)}."] * bool(marks)
        note = f"{size:,} features, {size / profiles.sizes.sum():.1%}"
        cards.append(Card(title, colour, note, lines or ["Close to the mean on every variable."]))
    page.cards(cards)

    page.section(
        "Profiles",
        "Index scores: 100 is the mean of all, and 200 twice that. A variable that can be negative shows its mean. "
        "Red is above the mean and blue below, most deeply from 1.5 standard deviations away.",
    )
    heads = ["Variable", *(Cell(number, chip=colour) for number, colour in enumerate(legend.colours, 1)), "Mean of all"]

    def rows(variables: Any, *, indexed: bool = True) -> list[list[Any]]:
        def cell(label: int, i: int) -> Cell:
            index = profiles.index[label, i]
            return heat(
                round(index) if indexed and np.isfinite(index) else profiles.means[label, i], profiles.z[label, i] / 1.5
            )

        return [[profiles.titles[i], *(cell(c, i) for c in range(len(legend))), profiles.overall[i]] for i in variables]

    z, everything = np.nan_to_num(profiles.z), range(len(profiles.titles))
    telling = np.argsort(-(profiles.sizes @ z**2), kind="stable")[:HEAT_ROWS]
    page.table(heads, rows(sorted(telling, key=lambda i: (z[:, i].argmax(), -z[:, i].max()))))
    if len(everything) > HEAT_ROWS:
        page.table(
            heads, rows(everything), folded=f"Those are the {HEAT_ROWS} that differ most. See all {len(everything)}"
        )
    page.table(heads, rows(everything, indexed=False), folded="Means in the original units")


def classification_report(
    study: Study,
    model: Classifier,
    labels: np.ndarray,
    profiles: Profiles,
    fitted: Fitted,
    rivals: Mapping[str, Mapping[str, float]],
    figures: Mapping[str, Any],
) -> bytes:
    fitting = model.options.fitting
    page = Page(
        f"A classification of {study.features.name}",
        f"{len(study):,} areas in {len(model.legend)} classes, from {len(study.fields)} variables, by {fitting.method}"
        f"{' with refinement' * fitting.refines}.",
    )
    page.headlines(
        {
            "SED": f"{figures['SED']:.1f}",
            "of areas are clustered": f"{figures['CLUSTERED']:.1f}%",
            "of neighbours share a class": f"{figures['SAME_LINKS']:.0%}",
            "misfits": figures["MISFITS"],
        }
    )
    shades = np.full(len(study.located), -1)
    shades[study.usable] = labels
    add_classes(page, study.located, shades, profiles, model.legend)
    page.section("Against the classic method", SCORES_EXPLAINED)
    page.table(
        ["", *SCORE_HEADS.values()],
        [
            [Cell(name, strong=not row), *(scores[key] for key in SCORE_HEADS)]
            for row, (name, scores) in enumerate(rivals.items())
        ],
    )
    ours, _, refined = rivals.values()
    gap = ours["sed"] / max(refined["sed"], 1e-12) - 1
    verdict = "about as well as" if abs(gap) < 0.01 else f"{abs(gap):.1%} {'worse' if gap > 0 else 'better'} than"
    page.text(f"At the same cohesion, these classes fit the variables {verdict} those of refined k-means.")
    page.section(
        "Cautions",
        f"{figures['MISFITS']:,} areas are misfits: their own values fit another class much better than the one that "
        "they were given. The fields misfit and own_class show them. "
        f"{figures['INCOMPLETE']:,} areas lacked some values, and {figures['UNCLASSIFIED']:,} couldn't be classified.",
    )
    if len(fitted.curve):
        page.pictures(charts.loss_curve(fitted.curve, fitted.steps))
    return page.render({"FIELDS": ";".join(study.fields)} | model.options.flat())
