"""The reports of `classify` and `cluster`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..graphs.places import Places
from ..graphs.study import Study
from ..learning.description import Tier
from ..learning.wording import tidy_header
from ..tables.data import Columns
from . import charts
from .classes import TIER_NAMES, add_misfits, add_portraits, add_profiles, add_sizes, class_map, counted
from .page import Cell, Page

SCORE_HEADS = {"sed": "SED (lower is better)", "clustered": "Clustered %", "same_links": "Same-class links"}
SCORES_EXPLAINED = (
    "SED is the mean squared distance from an area to its class's mean, in z-scores: how unlike a class's areas are. "
    "Clustered % is the share of areas with more neighbours of their own class than chance would give (p ≤ 0.05). "
    "Gaining on one usually costs on the other."
)


NO_CLASS = "Not classified: most of its values are missing"
MOST_LOSSES = 8


@dataclass(frozen=True)
class Findings:
    """All that the report of `classify` shows. `tiers` and `misfit` have a row for each of the study's usable areas.

    `rivals` holds the scores of this run and then of simpler methods, and `sed_gap` is how far its SED exceeds that of
    refined k-means, as a fraction. `smoothing` gives the percentage of each variable's variance that the classes
    explain (`explained`) and that plain k-means does (`explained_kmeans`), the greatest loss first.
    """

    title: str
    study: Study
    tiers: Sequence[Tier]
    method: str
    misfit: np.ndarray
    figures: Mapping[str, Any]
    settings: Mapping[str, Any]
    population_field: str = ""
    rivals: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    sed_gap: float | None = None
    smoothing: Columns | None = None
    curve: np.ndarray = field(default_factory=lambda: np.empty(0))
    steps: int = 0
    loss_meaning: str = ""

    def on_map(self, labels: np.ndarray) -> np.ndarray:
        """A shade for every area that has a geometry."""
        shades = np.full(len(self.study.located), -1)
        shades[self.study.usable] = labels
        return shades


def client_report(found: Findings) -> bytes:
    """The report of `classify`: the map and the pen portraits first, and the technical part last."""
    study, top = found.study, found.tiers[0]
    page = Page(
        found.title or f"A classification of {study.features.name}",
        f"This report sorts {len(study):,} areas into {len(top.legend)} classes of similar places, using "
        f"{counted(len(study.fields), 'variable')}. A class describes what is usual in its areas. It doesn't describe "
        "every person who lives there.",
    )
    outline = charts.Outline.of(study.located)
    page.pictures(class_map(outline, found.on_map(top.labels), top.legend, NO_CLASS))
    people = {} if top.profiles.population is None else {"people": round(top.profiles.population.sum())}
    page.headlines({"areas": len(study)} | people | {n: len(t.legend) for n, t in zip(TIER_NAMES, found.tiers)})
    for name, tier in zip(TIER_NAMES, found.tiers):
        if tier.above:
            page.section(f"The {name}", "Each class above is divided again, and its parts take shades of its colour.")
            page.pictures(class_map(outline, found.on_map(tier.labels), tier.legend, NO_CLASS))
        else:
            page.section("The classes")
        add_portraits(page, tier)
        add_sizes(page, tier)
        add_profiles(page, tier)
    _add_cautions(page, found, outline)
    _add_technical_part(page, found)
    return page.render(found.settings)


def _add_cautions(page: Page, found: Findings, outline: charts.Outline) -> None:
    add_misfits(page, found.misfit, outline, found.on_map(found.misfit), NO_CLASS)
    if found.smoothing is not None:
        _add_losses(page, found.smoothing)
    gaps = {"INCOMPLETE": "Missing values were estimated in", "UNCLASSIFIED": "Too little was known to classify"}
    if notes := [
        f"{words} {counted(found.figures[key], 'area')}." for key, words in gaps.items() if found.figures[key]
    ]:
        page.subsection("Gaps in the data", " ".join(notes))


def _add_losses(page: Page, smoothing: Columns) -> None:
    rows = [
        [tidy_header(title), f"{plain:.0f}%", f"{ours:.0f}%"]
        for title, plain, ours in zip(smoothing["alias"], smoothing["explained_kmeans"], smoothing["explained"])
        if round(ours) < round(plain)
    ]
    if not rows:
        page.subsection("What smoothing lost", "The classes show every variable as well as plain k-means does.")
        return
    page.subsection(
        "What smoothing lost",
        "These variables lost most by smoothing, so map them directly if they matter to you. The figures are the "
        "share of each one's variation between areas that the classes explain.",
    )
    page.table(["Variable", "Without smoothing (k-means)", "These classes"], rows[:MOST_LOSSES])


def _add_technical_part(page: Page, found: Findings) -> None:
    figures = found.figures
    people = f" People are counted by the field '{found.population_field}'." if found.population_field else ""
    page.section("Technical notes", f"The classes were made by {found.method}.{people}")
    page.text(SCORES_EXPLAINED)
    page.headlines(
        {
            "SED": f"{figures['SED']:.1f}",
            "of areas are clustered": f"{figures['CLUSTERED']:.1f}%",
            "of neighbours share a class": f"{figures['SAME_LINKS']:.0%}",
        }
    )
    if found.rivals:
        page.subsection("Against simpler methods")
        page.table(
            ["Method", *SCORE_HEADS.values()],
            [
                [Cell(name, strong=not row), *(scores[key] for key in SCORE_HEADS)]
                for row, (name, scores) in enumerate(found.rivals.items())
            ],
        )
    if (gap := found.sed_gap) is not None:
        verdict = "about as well as" if abs(gap) < 0.01 else f"{abs(gap):.1%} {'worse' if gap > 0 else 'better'} than"
        page.text(f"These classes fit the variables {verdict} those of refined k-means.")
    if len(found.curve):
        page.pictures(charts.loss_curve(found.curve, found.steps, found.loss_meaning))


def cluster_report(
    layer: str, places: Places | None, tier: Tier, method: str, unclassified: int, settings: Mapping[str, Any]
) -> bytes:
    """The report of `cluster`. The tier has a label for each of the layer's rows."""
    page = Page(
        f"Clusters of {layer}",
        f"The features were sorted into classes by {method}, using {counted(len(tier.profiles.fields), 'variable')} "
        "and taking no account of where they lie.",
    )
    if places is not None:
        grey = "No class: noise, or most of its values are missing"
        page.pictures(class_map(charts.Outline.of(places), tier.labels[places.rows], tier.legend, grey))
    page.headlines(
        {"classes": len(tier.legend), "features classed": tier.profiles.sizes.sum(), "not classed": unclassified}
    )
    page.section("The classes")
    add_portraits(page, tier, unit="feature")
    add_sizes(page, tier, unit="feature")
    add_profiles(page, tier)
    return page.render(settings)
