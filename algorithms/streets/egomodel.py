"""The designs Paper and Geometric, which describe each junction by its ego-graph."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import Any, ClassVar

import numpy as np
import torch
from scipy import sparse

from ..graphs.tiles import around, tiles_of
from ..learning.device import run_on
from ..learning.legend import Legend
from ..learning.weights import restore
from ..runtime.cluster import Runner
from ..runtime.feedback import InputError, log, progress, stage
from ..tables.data import Columns
from .egos import check_radius, in_blocks, mean_size
from .encoder import Encoder, work_per_junction
from .inputs import Inputs
from .measures import TITLES, Form, stacked
from .model import City, Embedding, Sample, StreetModel
from .network import Routes, build_network
from .networkoptions import JoiningOptions
from .options import EgoDesign, EgoOptions
from .sharing import embed_egos
from .typology import Classes, nearest_class

TYPICAL_EGO_SIZE = 40
TILE_JUNCTIONS = 100_000
TRAITS = {
    "n": ("sparse", "dense"),
    "street_length_avg": ("short blocks", "long blocks"),
    "dead_end_share": ("few dead ends", "many dead ends"),
    "streets_per_node_avg": ("few crossroads", "many crossroads"),
    "orientation_entropy": ("aligned", "irregular"),
    "circuity_avg": ("straight", "winding"),
}
"""The measures that a class is named from, with the words for a low and for a high value."""


def embed_junctions(
    network: Routes, inputs: Inputs, centres: np.ndarray, encoder: Encoder, options: EgoOptions
) -> tuple[np.ndarray, np.ndarray]:
    """Each junction's own and pooled embedding: NaN unless it is among `centres` with a large enough ego-graph."""
    found = np.full((2, len(network), encoder.out.out_features), np.nan)
    for block, egos in in_blocks(network, centres, options.radius):
        found[:, centres[block]] = embed_egos(encoder, inputs, egos)
        found[:, centres[block][egos.sizes < options.least_size]] = np.nan
        progress(min(block.stop / len(centres), 1))
    return found[0], found[1]


def name_classes(measures: Columns, labels: np.ndarray, classes: int) -> list[str]:
    """A few words for each class, from the measures on which its median ranks furthest from the middle."""
    ranks = np.zeros((classes, len(TRAITS)))
    for column, name in enumerate(TRAITS):
        known = np.isfinite(measures[name])
        values = measures[name][known]
        for label in np.unique(labels[known]):
            middle = np.median(values[labels[known] == label])
            ranks[label, column] = (values < middle).mean() - (values > middle).mean()
    words, names = list(TRAITS.values()), []
    for row in ranks:
        marked = [words[i][int(row[i] > 0)] for i in np.argsort(-np.abs(row), kind="stable") if abs(row[i]) > 0.2]
        options = [", ".join(marked[:count]).capitalize() or "Middling" for count in (2, 3, 4)]
        names.append(next((name for name in options if name not in names), options[-1]))
    return names


def named_classes(centres: np.ndarray, pooled: np.ndarray, measures: Columns) -> Classes:
    """One tier of classes, named from the `measures` of the places whose embeddings are `pooled`."""
    return Classes(centres, [Legend.named(name_classes(measures, nearest_class(pooled, centres), len(centres)))])


@dataclass(frozen=True)
class EgoEmbedding(Embedding):
    radius: float

    def measures(self, junctions: np.ndarray) -> Columns:
        form = Form(self.network)
        return stacked([form.statistics(egos) for _, egos in in_blocks(self.network, junctions, self.radius)])

    def along_lines(self) -> Iterator[tuple[sparse.csr_array, Sample]]:
        """Each segment is shared equally between the junctions at its ends."""
        traces = self.network.traces
        for start, stop in self.runs_of_lines():
            pieces = np.flatnonzero((traces.rows >= start) & (traces.rows < stop))
            junctions, ends = np.unique(self.network.ends[traces.segments[pieces]].ravel(), return_inverse=True)
            entries = np.repeat(traces.lengths[pieces] / 2, 2), (np.repeat(traces.rows[pieces] - start, 2), ends)
            yield sparse.csr_array(entries, shape=(stop - start, len(junctions))), self.junctions.take(junctions)


@dataclass(frozen=True)
class EgoModel(StreetModel):
    design: EgoDesign

    family: ClassVar = "ego-graphs"
    design_type: ClassVar = EgoDesign
    axis_words: ClassVar = (
        ("fewest crossroads", "few crossroads", "many crossroads", "most crossroads"),
        ("fewest T-junctions", "few T-junctions", "many T-junctions", "most T-junctions"),
    )

    @property
    def radius(self) -> float:
        return self.design.ego.radius

    @property
    def titles(self) -> dict[str, str]:
        return TITLES

    def encoder(self, device: torch.device) -> Encoder:
        return restore(lambda: Encoder(self.design.encoder, len(self.fields.names)), self.weights, device)

    def classes_at(self, centres: np.ndarray, pooled: np.ndarray, measures: Columns, seed: int) -> Classes:
        return named_classes(centres, pooled, measures)

    def embed(self, city: City, joining: JoiningOptions, device: str, run: Runner[Any] = starmap) -> Embedding:
        refuse_surroundings(city)
        design, network = self.design, build_network(city.streets, self.design.network, joining)
        centres = np.arange(len(network))
        check_radius(mean_size(network, centres, self.radius) * len(centres), self.radius)
        inputs = Inputs.of(network, design.encoder, self.fields.apply(city.streets, network))
        tiles = tiles_of(network.on_plane, TILE_JUNCTIONS)

        def work() -> Iterator[tuple[Any, ...]]:
            # No junction is further in a straight line than by street, so the tiles overlap by the radius.
            for tile, near in zip(tiles, around(tiles, network.positions, network.positions, self.radius + 1)):
                routes, segments = network.routes_among(near)
                own = Inputs(inputs.junctions[near], inputs.segments[segments])
                yield self, routes, own, np.searchsorted(near, tile), device

        own, pooled = found = np.empty((2, len(network), design.encoder.dimensions))
        embedded = run(_embed_tile, work())
        for number, tile in enumerate(tiles):
            with stage(number / len(tiles), (number + 1) / len(tiles)):
                found[:, tile] = next(embedded)
        if not (count := np.isfinite(pooled[:, 0]).sum()):
            raise InputError(
                f"No junction of '{city.streets.name}' has {design.ego.least_size} junctions within {self.radius:,.0f} "
                "m by street, so none can be embedded. Check the layer's CRS, or use the model Tissue."
            )
        log.info(f"Embedded {count:,} junctions. {len(centres) - count:,} have too small an ego-graph.")
        return EgoEmbedding(city, network, Sample(own, pooled), self.radius)


def _embed_tile(
    model: EgoModel, routes: Routes, inputs: Inputs, centres: np.ndarray, device: str
) -> tuple[np.ndarray, np.ndarray]:
    work = len(centres) * TYPICAL_EGO_SIZE * work_per_junction(model.design.encoder)
    own, pooled = run_on(
        device, work, lambda chosen: embed_junctions(routes, inputs, centres, model.encoder(chosen), model.design.ego)
    )
    return own[centres], pooled[centres]


def refuse_surroundings(city: City) -> None:
    if city.buildings or city.places:
        raise InputError(
            "The designs Paper and Geometric read streets alone. Choose Tissue, or leave out BUILDINGS and PLACES."
        )
