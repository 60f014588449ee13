"""A trained model of the design Tissue, and how it sees a city."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import shapely
import torch
from scipy import sparse

from ...graphs.places import geometries_of
from ...learning.device import run_on, tensor
from ...learning.modelfile import ModelFile, check_shapes, grouped, within
from ...learning.weights import restore
from ...runtime.feedback import InputError, log
from ...tables.data import Columns
from ..linefields import means_along
from ..model import City, Embedding, Sample, StreetModel
from ..network import StreetNetwork
from ..networkoptions import JoiningOptions
from ..options import TissueDesign
from ..typology import Classes, nearest_class
from .inputs import Scaler
from .lanes import fabric_network, points_along, ways_of
from .measures import PLACES, STREET_MEASURES, describe
from .naming import name_classes, with_subclasses
from .network import Links, TissueEncoder
from .sites import Sites
from .stretches import STRETCH_METRES


@torch.no_grad()
def encode(encoder: TissueEncoder, inputs: np.ndarray, links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Each site's own and pooled embedding."""
    device = encoder.out.weight.device
    own, pooled = encoder(tensor(inputs, device), Links.of(links, device))
    return own.cpu().numpy(), pooled.cpu().numpy()


def _blend(sites: Sites, values: Sample, at: np.ndarray) -> Sample:
    """The sample at any points of the plane, from that at the sites."""
    blended = sites.blended(np.column_stack([values.own, values.pooled, *values.flags.values()]), at).astype(float)
    own, pooled, flags = np.split(blended, values.own.shape[1] * np.array([1, 2]), axis=1)
    return Sample(own, pooled, dict(zip(values.flags, flags.T)))


@dataclass(frozen=True)
class TissueEmbedding(Embedding):
    """The network embeds the `sites`, and everything else takes a blend of the nearest sites' values."""

    sites: Sites
    at_sites: Sample

    @classmethod
    def of(cls, city: City, network: StreetNetwork, sites: Sites, values: Sample) -> TissueEmbedding:
        return cls(city, network, _blend(sites, values, network.plane.of(network.xy)), sites, values)

    def measures(self, junctions: np.ndarray) -> Columns:
        return self.sites.measures_at(self.network.plane.of(self.network.xy[junctions]))

    def _points(self) -> tuple[sparse.csr_array, np.ndarray]:
        """Points along every street and path, whether or not it is part of the network."""
        lines, wanted = geometries_of(self.city.streets), ways_of(self.city.streets)
        wanted[self.network.traces.rows] = True
        rows = np.flatnonzero(wanted & (shapely.get_dimensions(lines) == 1))
        points, owners, metres = points_along(lines[rows], self.network.plane, STRETCH_METRES)
        shares = sparse.csr_array((metres, (rows[owners], np.arange(len(points)))), shape=(len(lines), len(points)))
        return shares, points

    def along_lines(self) -> tuple[sparse.csr_array, Sample]:
        shares, points = self._points()
        return shares, _blend(self.sites, self.at_sites, points)

    def line_measures(self) -> Columns:
        shares, points = self._points()
        return {name: means_along(shares, v[:, None])[:, 0] for name, v in self.sites.measures_at(points).items()}

    def at_buildings(self, outline: shapely.Geometry | None) -> tuple[sparse.csr_array, Sample]:
        """As `along_lines`, for the footprints whose centroids are within `outline`."""
        buildings, layer = self.sites.buildings, self.city.buildings
        if buildings is None or layer is None:
            raise InputError("No building footprints were given. Choose a layer in BUILDINGS.")
        xy = self.network.ground.wrap(buildings.xy)
        inside = np.ones(len(xy)) if outline is None else shapely.intersects_xy(outline, xy).astype(float)
        shares = sparse.csr_array((inside, (buildings.rows, np.arange(len(xy)))), shape=(len(layer), len(xy)))
        return shares, _blend(self.sites, self.at_sites, self.network.plane.of(buildings.xy))


def flags_of(sites: Sites, scaler: Scaler) -> Columns:
    return {"unfamiliar": scaler.unfamiliar(sites.measures)} | {f"{k}_known": v for k, v in sites.known.items()}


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

    def embed(self, city: City, joining: JoiningOptions, device: str) -> Embedding:
        self._check_layers(city)
        network = fabric_network(city.streets, self.design.network, joining)
        fields = dict(zip(self.fields.names, self.fields.apply(city.streets, network)))
        sites = Sites.of(city, network, fields, self.categories)
        inputs, links = self.scaler.inputs(sites.measures), sites.links(self.radius)
        values = run_on(device, len(sites) * self.design.width**2, lambda on: encode(self.encoder(on), inputs, links))
        at_sites = Sample(*values, flags_of(sites, self.scaler))
        return TissueEmbedding.of(city, network, sites, at_sites)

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
