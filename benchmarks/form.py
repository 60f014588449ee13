"""How well classes of street form agree with districts of known type, in cities that no model learnt from."""

from __future__ import annotations

import csv
import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from scipy import spatial
from sklearn.metrics import adjusted_mutual_info_score

from .. import algorithms as sg
from ..algorithms.graphs.places import reprojected
from ..algorithms.learning.kmeans import kmeans
from ..algorithms.learning.weights import weights_of
from ..algorithms.streets.egos import ego_graphs
from ..algorithms.streets.maps import StreetMap
from ..algorithms.streets.measures import Form
from ..algorithms.streets.network import StreetNetwork, build_network
from ..algorithms.streets.networkoptions import FIELDS
from ..algorithms.streets.tissue.model import encode
from ..algorithms.streets.tissue.naming import classes_of_kinds
from ..algorithms.streets.tissue.network import TissueEncoder
from ..algorithms.streets.typology import nearest_class
from ..algorithms.tables.data import Features
from ..algorithms.tables.moments import z_scores
from ..scripts.tissue import CITIES
from .layers import read, reference
from .measure import table

CLASSIC = (
    *("n", "street_length_total", "street_length_avg", "streets_per_node_avg"),
    *("dead_end_share", "circuity_avg", "orientation_entropy"),
)
DISTRICT_METRES, SPACING, NEAR_METRES = 300, 60, 100
SEEDS = range(1, 6)
SAMPLE = 400
"""The junctions of each city that classes are fitted to."""


@cache
def streets(name: str) -> Features:
    return read(reference(name), text=FIELDS)


def positions(network: StreetNetwork, xy: np.ndarray, crs: str) -> np.ndarray:
    """Geocentric positions of coordinates in any CRS."""
    return network.ground.positions(reprojected(xy, sg.layer([], crs), network.ground))


def nearest_junctions(network: StreetNetwork, points: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
    among = np.arange(len(network)) if among is None else among
    return among[spatial.KDTree(network.positions[among]).query(points)[1]]


def untrained(encoder: sg.StreetEncoder, seed: int = 1) -> sg.StreetEncoder:
    """The same Tissue model, with the random weights that training starts from."""
    torch.manual_seed(seed)
    model, blank = encoder.model_, sg.StreetEncoder()
    network = TissueEncoder(len(model.scaler.names), model.design.width, model.design.dimensions)
    blank.model_ = dataclasses.replace(model, weights=weights_of(network))
    return blank


@dataclass(frozen=True)
class Probe:
    """Some fixed points in a city: at each, what every method knows of the nearest junction."""

    values: dict[str, np.ndarray]
    measures: dict[str, np.ndarray]

    @classmethod
    def of(cls, mapped: StreetMap, drivable: StreetNetwork, points: np.ndarray) -> Probe:
        embedding, model = mapped.embedding, mapped.model
        junctions, sites = nearest_junctions(embedding.network, points), embedding.sites
        inputs, links = model.scaler.inputs(sites.measures), sites.links(model.radius)

        def averaged(values: np.ndarray) -> np.ndarray:
            return links @ values / links.sum(axis=1)[:, None]

        at_sites = {"inputs": inputs, "averaged": averaged(averaged(inputs)), "trained": embedding.at_sites.pooled}
        for seed in SEEDS:
            blank = untrained(sg.StreetEncoder.load("Tissue"), seed).model_.encoder(torch.device("cpu"))
            at_sites[f"untrained {seed}"] = encode(blank, inputs, links)[1]
        at = embedding.network.plane.of(embedding.network.xy[junctions])
        values = {name: sites.blender(each)(at) for name, each in at_sites.items()}
        classic = Form(drivable).statistics(ego_graphs(drivable, nearest_junctions(drivable, points), 500))
        values["classic"] = np.column_stack([classic[name] for name in CLASSIC])
        return cls(values, embedding.measures(junctions))

    @classmethod
    def joined(cls, probes: Sequence[Probe]) -> Probe:
        parts = ([probe.values for probe in probes], [probe.measures for probe in probes])
        return cls(*({name: np.concatenate([each[name] for each in part]) for name in part[0]} for part in parts))


def districts() -> list[dict[str, str]]:
    """The reference data's districts, and then those beside this file. All are model-labelled."""
    rows = []
    for path in (reference("districts"), Path(__file__).with_name("districts.csv")):
        with Path(path).open(encoding="utf-8") as file:
            rows += csv.DictReader(file)
    return rows


def district_points(network: StreetNetwork, rows: Sequence[dict[str, str]]) -> tuple[np.ndarray, np.ndarray]:
    """A lattice over each district, where it is near a junction: the points' positions, and their districts' types."""
    centres = positions(network, np.array([[float(row["lon"]), float(row["lat"])] for row in rows]), "EPSG:4326")
    steps = np.arange(-DISTRICT_METRES, DISTRICT_METRES + 1, SPACING)
    lattice = np.array([(x, y) for x in steps for y in steps if np.hypot(x, y) <= DISTRICT_METRES])
    points = (centres[:, None] + lattice @ network.ground.axes(centres)[:, :2]).reshape(-1, 3)
    near = spatial.KDTree(network.positions).query(points)[0] < NEAR_METRES
    return points[near], np.repeat([row["type"] for row in rows], len(lattice))[near]


def _sample(network: StreetNetwork) -> np.ndarray:
    return network.positions[np.random.default_rng(0).choice(len(network), SAMPLE)]


def _classic_classes(fitted_on: Probe, scored: Probe, count: int, seed: int) -> np.ndarray:
    usual = fitted_on.values["classic"]
    known, new = (np.nan_to_num(z_scores(p.values["classic"], usual)).clip(-4, 4) for p in (fitted_on, scored))
    return nearest_class(new, kmeans(known, count, seed=seed))


def form() -> str:
    tissue, rows = sg.StreetEncoder.load("Tissue"), districts()
    count, cities = len(tissue.model_.classes.centres), list(dict.fromkeys(row["city"] for row in rows))
    taught = []
    for name in " ".join(CITIES.values()).split():
        drivable = build_network(streets(name))
        taught.append(Probe.of(tissue.embed(streets(name)), drivable, _sample(drivable)))
    probes, local, types, older = [], [], [], {"Paper": [], "Geometric": []}
    for name in cities:
        mapped, drivable = tissue.embed(streets(name)), build_network(streets(name))
        points, kinds = district_points(drivable, [row for row in rows if row["city"] == name])
        probes.append(Probe.of(mapped, drivable, points))
        local.append(Probe.of(mapped, drivable, _sample(drivable)))
        types.append(kinds)
        for design, labels in older.items():
            other = sg.StreetEncoder.load(design).embed(streets(name))
            labels.append(other.labels[nearest_junctions(other.embedding.network, points, other.classed)])
    known, scored, nearby, truth = (
        Probe.joined(taught),
        Probe.joined(probes),
        Probe.joined(local),
        np.concatenate(types),
    )
    first = np.repeat([name in ("milan", "las_palmas") for name in cities], [len(kinds) for kinds in types])

    def clustered(key: str) -> Callable[[int], np.ndarray]:
        return lambda seed: nearest_class(
            scored.values[key.format(seed)], kmeans(known.values[key.format(seed)], count, seed=seed)
        )

    def of_kinds(key: str) -> Callable[[int], np.ndarray]:
        return lambda seed: nearest_class(
            scored.values[key.format(seed)], classes_of_kinds(known.values[key.format(seed)], known.measures, 1).centres
        )

    methods = {
        "k-means on seven classic measures": lambda seed: _classic_classes(known, scored, count, seed),
        "the same, fitted to the scored cities": lambda seed: _classic_classes(nearby, scored, count, seed),
        "`Paper`, which learnt from nine of the other cities": lambda _: np.concatenate(older["Paper"]),
        "`Geometric`, likewise": lambda _: np.concatenate(older["Geometric"]),
        "k-means on Tissue's inputs": clustered("inputs"),
        "k-means on those inputs, averaged twice over the same links": clustered("averaged"),
        "k-means on the untrained network": clustered("untrained {}"),
        "k-means on the trained network": clustered("trained"),
        "the named kinds, on Tissue's inputs": of_kinds("inputs"),
        "the named kinds, on the averaged inputs": of_kinds("averaged"),
        "the named kinds, on the untrained network": of_kinds("untrained {}"),
        "**`Tissue` as bundled**": lambda _: nearest_class(scored.values["trained"], tissue.model_.classes.centres),
    }
    parts = (first, ~first, np.ones(len(truth), bool))

    def agreement(labels: np.ndarray) -> list[float]:
        return [adjusted_mutual_info_score(truth[part], labels[part]) for part in parts]

    scores = {name: np.mean([agreement(method(seed)) for seed in SEEDS], axis=0) for name, method in methods.items()}
    rival = max(found[-1] for found in list(scores.values())[:2])
    cells = [[name, *(f"{score:.3f}" for score in found), f"{found[-1] / rival:.2f}"] for name, found in scores.items()]
    given = sum(row["city"] in ("milan", "las_palmas") for row in rows)
    head = [f"{given} districts of Milan and Las Palmas", f"{len(rows) - given} of other cities", "all"]
    return table([f"AMI, with {count} classes", *head, "over the better classic row"], cells)
