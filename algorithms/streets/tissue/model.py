"""A trained model of the design Tissue, and how it sees a city."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import starmap
from typing import Any, ClassVar

import numpy as np
import shapely
import torch
from scipy import sparse

from ...graphs.tiles import around, tiles_of
from ...learning.device import run_on, tensor
from ...learning.modelfile import ModelFile, check_shapes, grouped, within
from ...learning.weights import restore
from ...runtime.cluster import Runner
from ...runtime.feedback import InputError, log
from ...runtime.limits import give_back
from ...tables.data import Columns
from ..linefields import means_along
from ..measures import stacked
from ..model import City, Embedding, Sample, StreetModel
from ..network import StreetNetwork
from ..networkoptions import JoiningOptions
from ..options import TissueDesign
from ..typology import Classes, nearest_class
from .inputs import Scaler
from .lanes import fabric_network, points_along, ways_of
from .measures import PLACES, STREET_MEASURES, TILE_SITES, describe
from .naming import name_classes, with_subclasses
from .network import Links, TissueEncoder
from .sites import Sites, site_links
from .stretches import STRETCH_METRES


@torch.no_grad()
def encode(encoder: TissueEncoder, inputs: np.ndarray, links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each site's own and pooled embedding."""
    device = encoder.out.weight.device
    own, pooled = encoder(tensor(inputs, device), Links.of(links, device))
    return own.cpu().numpy(), pooled.cpu().numpy()


def _encode_tile(
    model: TissueModel, xy: np.ndarray, metres: np.ndarray, measures: Columns, wanted: np.ndarray, device: str
) -> np.ndarray:
    """The own and the pooled embedding of the `wanted` sites, and whether each is unfamiliar, side by side."""
    inputs, links = model.scaler.inputs(measures), site_links(xy, metres, model.radius)
    values = run_on(device, len(xy) * model.design.width**2, lambda on: encode(model.encoder(on), inputs, links))
    return np.column_stack([*values, model.scaler.unfamiliar(measures)])[wanted]


def _blender(sites: Sites, values: Sample) -> Callable[[np.ndarray], Sample]:
    """A function that gives the sample at any points of the plane, from that at the sites."""
    blend = sites.blender(np.column_stack([values.own, values.pooled, *values.flags.values()]))

    def sample_at(at: np.ndarray) -> Sample:
        own, pooled, flags = np.split(blend(at).astype(float), values.own.shape[1] * np.array([1, 2]), axis=1)
        return Sample(own, pooled, dict(zip(values.flags, flags.T)))

    return sample_at


@dataclass(frozen=True)
class TissueEmbedding(Embedding):
    """The network embeds the `sites`, and everything else takes a blend of the nearest sites' values."""

    sites: Sites
    at_sites: Sample

    @classmethod
    def of(cls, city: City, network: StreetNetwork, sites: Sites, values: Sample) -> TissueEmbedding:
        return cls(city, network, _blender(sites, values)(network.on_plane), sites, values)

    def measures(self, junctions: np.ndarray) -> Columns:
        return self.sites.measurer()(self.network.on_plane[junctions])

    def _points(self) -> Iterator[tuple[sparse.csr_array, np.ndarray]]:
        """For each run of lines, points along every street and path, whether or not it is part of the network."""
        wanted = ways_of(self.city.streets)
        wanted[self.network.traces.rows] = True
        for start, stop in self.runs_of_lines():
            lines = self.city.lines.between(start, stop).only(wanted[start:stop])
            points, rows, metres = points_along(lines, self.network.plane, STRETCH_METRES)
            yield sparse.csr_array((metres, (rows, np.arange(len(points)))), shape=(stop - start, len(points))), points

    def along_lines(self) -> Iterator[tuple[sparse.csr_array, Sample]]:
        sample_at = _blender(self.sites, self.at_sites)
        return ((shares, sample_at(points)) for shares, points in self._points())

    def line_measures(self) -> Columns:
        measures_at = self.sites.measurer()
        return stacked(
            [
                {name: means_along(shares, values[:, None])[:, 0] for name, values in measures_at(points).items()}
                for shares, points in self._points()
            ]
        )

    def at_buildings(self, outline: shapely.Geometry | None) -> tuple[sparse.csr_array, Sample]:
        """As `along_lines`, for the footprints whose centroids are within `outline`."""
        buildings, layer = self.sites.buildings, self.city.buildings
        if buildings is None or layer is None:
            raise InputError("No building footprints were given. Choose a layer in BUILDINGS.")
        xy = self.network.ground.wrap(buildings.xy)
        inside = np.ones(len(xy)) if outline is None else shapely.intersects_xy(outline, xy).astype(float)
        shares = sparse.csr_array((inside, (buildings.rows, np.arange(len(xy)))), shape=(len(layer), len(xy)))
        return shares, _blender(self.sites, self.at_sites)(self.network.plane.of(buildings.xy))


def flags_of(sites: Sites, unfamiliar: np.ndarray) -> Columns:
    return {"unfamiliar": unfamiliar} | {f"{k}_known": v for k, v in sites.known.items()}


def fitted_classes(centres: np.ndarray, pooled: np.ndarray, measures: Columns, seed: int) -> Classes:
    legend = name_classes(measures, nearest_class(pooled, centres), len(centres))
    return with_subclasses(centres, legend, pooled, measures, seed)


@dataclass(frozen=True)
class TissueModel(StreetModel):
    """`categories` are those of the places that it learnt from, if any."""

    design: TissueDesign
    scaler: Scaler
    categories: list[str]

    family: ClassVar = "tissue"
    design_type: ClassVar = TissueDesign
    axis_words: ClassVar = (
        ("sparsest", "sparse", "dense", "densest"),
        ("least regular", "irregular", "regular", "most regular"),
    )

    @property
    def radius(self) -> float:
        return self.design.radius

    @property
    def titles(self) -> dict[str, str]:
        return {name: describe(name).title for name in self.scaler.names}

    def encoder(self, device: torch.device) -> TissueEncoder:
        shape = len(self.scaler.names), self.design.width, self.design.dimensions
        return restore(lambda: TissueEncoder(*shape), self.weights, device)

    def classes_at(self, centres: np.ndarray, pooled: np.ndarray, measures: Columns, seed: int) -> Classes:
        return fitted_classes(centres, pooled, measures, seed)

    def _check_layers(self, city: City) -> None:
        """The model must be given what it learnt from. It can also class buildings that it doesn't read."""
        reads = self.scaler.names
        for needed, given, remedy in (
            ("coverage" in reads, city.buildings, "building footprints. Give them in BUILDINGS"),
            ("height" in reads, city.buildings and city.buildings.numbers, "buildings' heights. Give HEIGHT_FIELD"),
            (PLACES + "all" in reads, city.places, "places. Give them in PLACES"),
            (self.categories[1:], city.places and city.places.text, "places' categories. Give CATEGORY_FIELD"),
        ):
            if needed and not given:
                raise InputError(f"This model learnt from {remedy}, in 'Embed streets'.")
        if city.places and PLACES + "all" not in reads:
            raise InputError("This model didn't learn from places. Leave out PLACES, or train a model with them.")
        if city.buildings and "coverage" not in reads:
            log.warning("This model didn't learn from buildings. They take its classes, and don't change them.")
        elif city.buildings and city.buildings.numbers and "height" not in reads:
            log.warning("This model didn't learn from heights, so HEIGHT_FIELD doesn't change its classes.")

    def embed(self, city: City, joining: JoiningOptions, device: str, run: Runner[Any] = starmap) -> Embedding:
        self._check_layers(city)
        network = fabric_network(city, self.design.network, joining)
        give_back()
        fields = dict(zip(self.fields.names, self.fields.apply(city.streets, network)))
        sites = dataclasses.replace(Sites.of(city, network, fields, self.categories, run), stretches=None)
        give_back()
        return TissueEmbedding.of(city, network, sites, self._encode(sites, device, run))

    def _encode(self, sites: Sites, device: str, run: Runner[Any]) -> Sample:
        """Each of the two rounds of message passing reaches one radius further, so the tiles overlap by two."""
        tiles, size = tiles_of(sites.xy, TILE_SITES), self.design.dimensions

        def work() -> Iterator[tuple[Any, ...]]:
            for tile, near in zip(tiles, around(tiles, sites.xy, sites.xy, 2 * self.radius)):
                measures = {name: values[near] for name, values in sites.measures.items()}
                yield self, sites.xy[near], sites.metres[near], measures, np.searchsorted(near, tile), device

        found = np.empty((len(sites), 2 * size + 1), np.float32)
        for tile, values in zip(tiles, run(_encode_tile, work())):
            found[tile] = values
        return Sample(found[:, :size], found[:, size:-1], flags_of(sites, found[:, -1] > 0))

    def to_file(self) -> ModelFile:
        file = super().to_file()
        facts = file.facts | {"inputs": self.scaler.names, "place_categories": self.categories}
        return dataclasses.replace(file, facts=facts, arrays=file.arrays | grouped("inputs", self.scaler.arrays()))

    @classmethod
    def parts_of(cls, file: ModelFile) -> dict[str, Any]:
        names, arrays = [str(name) for name in file.facts["inputs"]], within(file.arrays, "inputs")
        count, streets = len([describe(name) for name in names]), len(STREET_MEASURES)
        check_shapes(arrays, mean=(count,), spread=(count,), regression=(1 + streets, count), reach=(1,))
        check_shapes(arrays, references=(max(len(arrays["references"]), 1), count))
        categories = [str(name) for name in file.facts["place_categories"]]
        return super().parts_of(file) | {"scaler": Scaler(names, **arrays), "categories": categories}
