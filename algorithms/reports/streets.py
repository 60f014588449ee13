"""The reports of `trainstreets` and `embedstreets`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..learning.legend import Legend
from ..streets.measures import TITLES
from ..streets.model import StreetModel, Training
from ..streets.network import StreetNetwork
from ..streets.options import TrainOptions
from ..streets.summary import EXAMPLE_METRES, Summary
from ..tables.palettes import NO_VALUE, shade
from . import charts
from .classes import class_cells, counted
from .page import Card, Cell, Page, heat

NAMES = (
    "The names are model-labelled: a program chose them from each class's measures, and no planner has checked them. "
    "They describe form, and not age or use."
)
FLAGS = {
    "unfamiliar": "of the junctions are in places unlike any that the model learnt from, so their classes say little.",
    "buildings_known": "of the junctions are on ground that the buildings cover. Elsewhere, the streets decide.",
    "places_known": "of the junctions are on ground that the places cover. Elsewhere, they are taken as unknown.",
}


def _class_heads(legend: Legend) -> list[Cell]:
    return [Cell(code, chip=colour) for code, colour in zip(legend.codes, legend.colours)]


def training_report(training: Training, shares: np.ndarray, overlaps: np.ndarray, options: TrainOptions) -> bytes:
    """`shares` and `overlaps` are the cities' `class_mixes`."""
    model, test, legend = training.model, training.scores, training.model.classes.legends[0]
    names = [trial.embedding.city.streets.name for trial in training.trials]
    page = Page("A model of street form", f"It learnt from {', '.join(model.cities)}. Each layer counted equally.")
    page.headlines({"test loss (chance is 1.386)": test.loss, "AUC": test.auc, "average precision": test.precision})
    task = (
        "to tell a nearby place from three others in the same city"
        if options.design == "Tissue"
        else "to tell real streets from random pairs of junctions"
    )
    page.text(
        f"The model is tested on how well it has learnt {task}. A fifth of each layer is kept back for that. "
        "Neighbourhoods overlap, so only a held-out layer shows how the model does elsewhere. None of these scores "
        "says whether the classes suit your purpose: look at their maps."
    )
    rows = [
        [name, "held out" if trial.held_out else "training", len(trial.embedding.network), *vars(trial.scores).values()]
        for name, trial in zip(names, training.trials)
    ]
    page.table(["Layer", "Used for", "Junctions", "Test loss", "AUC", "Average precision"], rows)
    page.pictures(charts.loss_curve(training.curve, training.steps))
    page.section("Street length by class", f"Each column has percentages of one layer's classed streets. {NAMES}")
    tints = [[Cell(f"{100 * s:.1f}", fill=shade("#e69f00", 1 - min(2 * s, 1))) for s in row] for row in shares.T]
    page.table(["Class", *names], [[cell, *row] for cell, row in zip(class_cells(legend), tints)])
    if len(names) > 1:
        page.section("How alike the cities are", "This is the overlap of two mixes of classes. 100 is the same mix.")
        cells = [[heat(f"{100 * overlap:.0f}", 2 * overlap - 1) for overlap in row] for row in overlaps]
        numbers = range(1, len(names) + 1)
        page.table(["Layer", *numbers], [[f"{n}. {name}", *row] for n, name, row in zip(numbers, names, cells)])
    return page.render(options.flat() | model.design.flat() | {"STEPS": training.steps})


def _cards(model: StreetModel, summary: Summary) -> list[Card]:
    classes, cards = model.classes, []
    for label, (title, colour) in enumerate(zip(classes.legends[0].labels, classes.legends[0].colours)):
        if not summary.junctions[label]:
            cards.append(Card(title, colour, "Not found in this layer", []))
            continue
        metres = summary.metres[label]
        length = f"{metres / 1000:,.1f} km, {metres / summary.metres.sum():.0%} of the classed length"
        subclasses = [
            f"{name} ({share:.0%} of its junctions)"
            for tier in classes.legends[1:]
            for name, share, parent in zip(tier.labels, summary.subclass_shares, classes.parents)
            if parent == label
        ]
        pictures = [
            charts.sketch(each.lines, EXAMPLE_METRES, colour, each.street or f"node {each.junction + 1}")
            for each in summary.examples[label]
        ]
        cards.append(
            Card(title, colour, f"{counted(summary.junctions[label], 'junction')}; {length}", subclasses, pictures)
        )
    return cards


def embedding_report(
    network: StreetNetwork,
    model: StreetModel,
    summary: Summary,
    correlations: Mapping[str, Mapping[str, tuple[float, float]]],
    settings: Mapping[str, Any],
) -> bytes:
    legend = model.classes.legends[0]
    learnt = ", ".join(model.cities) if len(model.cities) < 4 else f"{len(model.cities)} cities"
    page = Page(
        f"Street form of {network.ground.layer}",
        f"Each place is described by what lies within about {model.radius:,.0f} m of it, and places that are alike "
        f"share a class. The model learnt from {learnt}.",
    )
    kilometres, classed = round(network.lengths.sum() / 1000), summary.junctions.sum()
    page.headlines({"junctions": len(network), "classed": classed, "km of street": kilometres, "classes": len(legend)})
    parts = np.repeat(np.arange(len(network.ends), dtype=np.int32), np.diff(network.bounds))
    colours, labels = [*legend.colours, NO_VALUE], [*legend.labels, "Outside the study area, or too few junctions near"]
    page.pictures(charts.line_map(network.course, parts, network.ground, summary.segments, colours, "", labels))
    for name, share in summary.flagged.items():
        page.text(f"{share:.1%} {FLAGS[name]} The field '{name}' marks them.")

    page.section(
        "The classes", f"The drawings are a class's most typical places, {2 * EXAMPLE_METRES} m across. {NAMES}"
    )
    page.cards(_cards(model, summary))
    page.section("What sets the classes apart", "Each figure is the median over the places around a class's junctions.")
    page.table(
        ["Measure", *_class_heads(legend)], [[model.titles[name], *row] for name, row in summary.medians.items()]
    )

    if correlations:
        page.section(
            "What the axes follow",
            "This is Kendall's tau-b between each embedding and each classic measure. * is p < 0.05, ** p < 0.01 and "
            "*** p < 0.001. Neighbouring junctions aren't independent, so the stars overstate the evidence.",
        )
        rows = [
            [
                TITLES[name],
                *(heat(f"{tau:.3f}" + "*" * sum(p < a for a in (0.05, 0.01, 0.001)), tau) for tau, p in row.values()),
            ]
            for name, row in correlations.items()
        ]
        page.table(["Measure", *next(iter(correlations.values()))], rows)
    return page.render(settings)
