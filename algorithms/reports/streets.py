"""The reports of `trainstreets` and `embedstreets`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..streets.egos import ego_graphs
from ..streets.measures import TITLES
from ..streets.model import COLOUR_STEPS, StreetModel
from ..streets.network import StreetNetwork
from ..streets.typology import TRAITS, length_by_class
from ..tables.data import Columns, numbered
from ..tables.palettes import NO_VALUE, shade, two_way_colours
from . import charts
from .page import Card, Cell, Page, Picture, heat, show

if TYPE_CHECKING:
    from ..streets.options import TrainOptions
    from ..streets.training import CityResult, Scores

EXAMPLES = 4
MOST_DOTS = 20_000


def _class_heads(model: StreetModel) -> list[Cell]:
    return [Cell(number, chip=colour) for number, colour in enumerate(model.legend.colours, 1)]


def training_report(
    model: StreetModel, test: Scores, cities: Sequence[CityResult], curve: np.ndarray, steps: int, options: TrainOptions
) -> bytes:
    page = Page("A model of street form", f"Trained on {', '.join(model.cities)}, each counting equally.")
    page.headlines({"test loss (chance is 1.386)": test.loss, "AUC": test.auc, "average precision": test.precision})
    page.text(
        "The model learns to tell real streets from random pairs of junctions. A fifth of each layer's sample is kept "
        "back to test it. Neighbouring ego-graphs overlap, so only a held-out layer shows how it does elsewhere."
    )
    page.table(
        ["Layer", "Used for", "Junctions", "Ego-graphs sampled", "Test loss", "AUC"],
        [
            [c.name, "held out" if c.held_out else "training", c.junctions, c.sampled, c.scores.loss, c.scores.auc]
            for c in cities
        ],
    )
    page.pictures(charts.loss_curve(curve, steps))
    shares = np.array([city.metres / max(city.metres.sum(), 1) for city in cities])
    page.section("Street length by class", "Percentages of the length of street that has a class.")
    tints = [[Cell(f"{100 * s:.1f}", fill=shade("#e69f00", 1 - min(2 * s, 1))) for s in row] for row in shares]
    page.table(["Layer", *_class_heads(model)], [[city.name, *row] for city, row in zip(cities, tints)])
    page.text("; ".join(model.legend.labels) + ".")
    if len(cities) > 1:
        page.section("How alike the cities are", "The overlap of two mixes of classes: 100 is the same mix.")
        overlaps = np.minimum(shares[:, None], shares).sum(axis=2)
        cells = [[heat(f"{100 * overlap:.0f}", 2 * overlap - 1) for overlap in row] for row in overlaps]
        numbers = range(1, len(cities) + 1)
        page.table(["Layer", *numbers], [[f"{n}. {c.name}", *row] for n, c, row in zip(numbers, cities, cells)])
    return page.render(options.flat() | {"STEPS": steps})


def correlations(embeddings: Columns, measures: Columns) -> dict[str, dict[str, tuple[float, float]]]:
    """Kendall's tau-b and its p, for each measure and each embedding, over the rows that have both."""
    from scipy.stats import kendalltau

    def pair(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
        known = np.isfinite(first) & np.isfinite(second)
        tau, p = kendalltau(first[known], second[known]) if known.sum() > 2 else (np.nan, np.nan)
        return float(tau), float(p)

    return {name: {key: pair(e, values) for key, e in embeddings.items()} for name, values in measures.items()}


def _scatter(model: StreetModel, pooled: np.ndarray, colours: list[str]) -> Picture:
    dots = pooled[:: len(pooled) // MOST_DOTS + 1]
    cells = model.colour_cells(dots)
    with charts.chart("pool_01", "pool_02", width=4, height=3.8) as axes:
        for cell in np.unique(cells):
            axes.plot(*dots[cells == cell, :2].T, "o", color=colours[cell], markersize=2, mew=0, rasterized=True)
        for number, centre in enumerate(model.centres, 1):
            box = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": "#1d2330"}
            axes.annotate(str(number), centre[:2], ha="center", va="center", bbox=box)
        return charts.finish(axes, "The map's legend: pooled embeddings, and the classes' centres")


def _examples(network: StreetNetwork, ranked: np.ndarray, radius: float, colour: str) -> list[Picture]:
    """Drawings of the first few of the `ranked` junctions' ego-graphs that lie apart."""
    chosen: list[int] = []
    while len(ranked) and len(chosen) < EXAMPLES:
        chosen.append(ranked[0])
        ranked = ranked[np.linalg.norm(network.positions[ranked] - network.positions[ranked[0]], axis=1) > radius]
    pictures, scale = [], network.ground.scale()
    for junction in chosen:
        segments = ego_graphs(network, np.array([junction]), radius).segments
        lines = [
            (network.course[network.bounds[s] : network.bounds[s + 1]] - network.xy[junction]) * scale for s in segments
        ]
        pictures.append(charts.sketch(lines, radius, colour, f"node {junction + 1}"))
    return pictures


def embedding_report(
    network: StreetNetwork,
    model: StreetModel,
    own: np.ndarray,
    pooled: np.ndarray,
    labels: np.ndarray,
    measures: Columns,
    with_correlations: bool,
    settings: Mapping[str, Any],
) -> bytes:
    """`measures` holds a row for each junction that has an embedding."""
    valued, radius, legend = np.flatnonzero(labels >= 0), model.design.ego.radius, model.legend
    page = Page(
        f"Street form of {network.ground.layer}",
        f"Each junction is described by its ego-graph: the streets within {radius:,.0f} m of it. Places of like colour "
        "have like streets, in any city embedded with the same model. Grey streets have too few junctions near them.",
    )
    kilometres = round(network.lengths.sum() / 1000)
    page.headlines(
        {"junctions": len(network), "embedded": len(valued), "km of street": kilometres, "classes": len(legend)}
    )
    ends = pooled[network.ends]
    along = np.where(np.isnan(ends), ends[:, ::-1], ends).mean(axis=1)
    colours = [*two_way_colours(COLOUR_STEPS), NO_VALUE]
    parts = np.repeat(np.arange(len(ends)), np.diff(network.bounds))
    drawn = charts.line_map(network.course, parts, network.ground, model.colour_cells(along), colours, "")
    page.pictures(drawn, _scatter(model, pooled[valued], colours))

    page.section(
        "The classes", "Measures are medians over a class's ego-graphs. The drawings are its most typical ones."
    )
    metres, cards = length_by_class(network, labels, len(legend)), []
    medians = {name: [np.nan] * len(legend) for name in measures}
    for label, (title, colour) in enumerate(zip(legend.labels, legend.colours)):
        inside = labels[valued] == label
        if not inside.any():
            cards.append(Card(title, colour, "Not found in this layer", []))
            continue
        for name, values in measures.items():
            known = values[inside & np.isfinite(values)]
            medians[name][label] = np.quantile(known, 0.5, method="nearest") if len(known) else np.nan
        members = valued[inside]
        # Near the centre, and of the class's usual size.
        oddness = np.linalg.norm(pooled[members] - model.centres[label], axis=1)
        oddness += 0.1 * np.abs(np.log(measures["n"][inside] / medians["n"][label]))
        length = f"{metres[label] / 1000:,.1f} km, {metres[label] / metres.sum():.0%} of the classed length"
        note = f"{len(members):,} junctions; {length}"
        usual = "; ".join(f"{TITLES[name].lower()} {show(medians[name][label])}" for name in TRAITS).capitalize()
        cards.append(
            Card(title, colour, note, [usual], _examples(network, members[np.argsort(oddness)], radius, colour))
        )
    page.cards(cards)
    page.table(["Median", *_class_heads(model)], [[TITLES[name], *row] for name, row in medians.items()])

    if with_correlations:
        page.section(
            "What the axes follow",
            "Kendall's tau-b between each embedding and each measure. * is p < 0.05, ** p < 0.01 and *** p < 0.001. "
            "Neighbouring junctions aren't independent, so these overstate the evidence.",
        )
        embeddings = numbered("emb", own[valued]) | numbered("pool", pooled[valued])
        rows = [
            [
                TITLES[name],
                *(heat(f"{tau:.3f}" + "*" * sum(p < a for a in (0.05, 0.01, 0.001)), tau) for tau, p in row.values()),
            ]
            for name, row in correlations(embeddings, measures).items()
        ]
        page.table(["Measure", *embeddings], rows)
    return page.render(settings)
