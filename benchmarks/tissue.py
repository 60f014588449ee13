"""How steady Tissue's classes are, what buildings add to them, and how quick it is."""

from __future__ import annotations

import geopandas
import numpy as np
import shapely
from scipy import spatial
from sklearn.metrics import adjusted_mutual_info_score

from .. import algorithms as sg
from ..algorithms.graphs.ground import Ground
from ..algorithms.graphs.places import geometries_of
from ..algorithms.jobs.embedstreets import QUICK_STEPS
from ..algorithms.learning.kmeans import kmeans
from ..algorithms.streets.maps import StreetMap
from ..algorithms.streets.typology import nearest_class
from ..algorithms.tables.data import Features
from ..algorithms.tables.moments import z_scores
from .form import Probe, nearest_junctions, positions, streets
from .layers import read, reference, scratch
from .measure import table, tool

SEEDS = (1, 2, 3)
PERIODS = (1880, 1945, 1970, 1990, 2005)
CENTRES = {"aachen": (6.084, 50.776), "las_palmas": (-15.416, 28.104)}
CENTRE_METRES, TWIN_METRES = 450, 30


def jittered(city: Features, metres: float = 1.0) -> Features:
    """Every vertex moved this far, in a random direction. Lines that shared a vertex still do."""
    lines, rng = geometries_of(city), np.random.default_rng(0)
    xy = shapely.get_coordinates(lines)
    distinct, copies = np.unique(xy @ [1, 1j], return_inverse=True)
    turns = rng.uniform(0, 2 * np.pi, len(distinct))[copies]
    moves = metres * np.column_stack([np.cos(turns), np.sin(turns)]) / Ground(city, lambda: lines, xy).scale()
    return sg.layer(shapely.set_coordinates(lines, xy + moves), city.crs, text=city.text, name=city.name)


def kept(first: StreetMap, second: StreetMap, within: float = np.inf) -> float:
    """The share of the junctions of `first` that have the class of the nearest in `second` (if `within` reach)."""
    points, network = first.embedding.network.positions[first.classed], second.embedding.network
    twins = nearest_junctions(network, points, second.classed)
    matched = np.linalg.norm(network.positions[twins] - points, axis=1) <= within
    return float(np.mean((first.labels[first.classed] == second.labels[twins])[matched]))


def seed_agreement(city: Features, seeds: tuple[int, int] = (1, 2)) -> float:
    """The Procrustes R² between the junctions' pooled embeddings, from two seeds' models."""
    maps = (sg.StreetEncoder(seed=seed).fit(city).maps_[0] for seed in seeds)
    return 1 - spatial.procrustes(*(mapped.embedding.junctions.pooled for mapped in maps))[2]


def steadiness() -> str:
    rows = []
    for name in ("liege", "las_palmas"):
        drawings = streets(name), streets(f"{name}_simplified"), jittered(streets(name))
        for design in ("Tissue", "Paper", "Geometric"):
            mapped, simplified, moved = map(sg.StreetEncoder.load(design).embed, drawings)
            shares = kept(mapped, simplified, TWIN_METRES), kept(mapped, simplified), kept(mapped, moved)
            rows.append([f"`{name}`, {design}", *(f"{100 * share:.1f}" for share in shares)])
    head = [f"simplified, with a twin within {TWIN_METRES} m", "simplified, all", "jittered"]
    cities = ("krems", "kampen", "mumbai", "las_palmas", "columbus", "liege")
    seeds = ["Procrustes R² of seeds 1 and 2", *(f"{seed_agreement(streets(name)):.3f}" for name in cities)]
    first = table(["% of junctions that keep their class", *head], rows)
    return f"{first}\n\n{table(['trained on', *cities], [seeds])}"


def _with_buildings(name: str, seed: int) -> StreetMap:
    """As `embedstreets` does it."""
    encoder = sg.StreetEncoder(seed=seed, steps=QUICK_STEPS)
    return encoder.fit(streets(name), buildings=read(reference(f"{name}_buildings"))).maps_[0]


def _periods() -> str:
    built = geopandas.read_file(reference("kampen_labels"), layer="year_built")
    periods, tissue = np.searchsorted(PERIODS, built["label"].astype(int), "right"), sg.StreetEncoder.load("Tissue")
    mapped = tissue.embed(streets("kampen"))
    network = mapped.embedding.network
    points = positions(network, shapely.get_coordinates(built.geometry), "EPSG:4326")
    junctions, known = nearest_junctions(network, points), Probe.of(mapped, network, network.positions).values
    known["classic"] = np.nan_to_num(z_scores(known["classic"]))

    def refitted(values: np.ndarray, seed: int) -> np.ndarray:
        return nearest_class(values, kmeans(values, 8, seed=seed))

    methods = {
        "k-means on seven classic measures": lambda seed: refitted(known["classic"], seed),
        "k-means on Tissue's inputs": lambda seed: refitted(known["inputs"], seed),
        "k-means on those inputs, averaged twice": lambda seed: refitted(known["averaged"], seed),
        "k-means on the untrained network": lambda seed: refitted(known[f"untrained {seed}"], seed),
        "`Tissue` as bundled, with `CLASSES=8`": lambda seed: mapped.with_new_classes(8, seed).labels,
        "`Tissue` trained on Kampen": lambda seed: sg.StreetEncoder(seed=seed).fit(streets("kampen")).maps_[0].labels,
        "`embedstreets` with `BUILDINGS`": lambda seed: _with_buildings("kampen", seed).labels,
    }
    rows = [
        [name, *(f"{adjusted_mutual_info_score(periods, method(seed)[junctions]):.3f}" for seed in SEEDS)]
        for name, method in methods.items()
    ]
    return table(["AMI with Kampen's building periods", *(f"seed {seed}" for seed in SEEDS)], rows)


def _uses(name: str) -> dict[str, np.ndarray]:
    """Which of a city's buildings are in its centre and, outside that, on land mapped as housing or as industry."""
    land, centroids = geopandas.read_file(reference(f"{name}_labels")), read(reference(f"{name}_buildings"))
    xy = shapely.get_coordinates(shapely.centroid(geometries_of(centroids)))
    metres = np.hypot(*((xy - CENTRES[name]) * [np.cos(np.radians(CENTRES[name][1])), 1]).T) * 111_200
    zones = {use: land[land["label"] == use].make_valid().union_all() for use in ("residential", "industrial")}
    housing, industry = (shapely.intersects_xy(zone, xy) & (metres > 2 * CENTRE_METRES) for zone in zones.values())
    return {"housing": housing & ~industry, "industry": industry, "centre": metres < CENTRE_METRES}


def _land_uses() -> str:
    rows = []
    for name in CENTRES:
        uses, footprints = _uses(name), read(reference(f"{name}_buildings"))
        bundled = sg.StreetEncoder.load("Tissue").embed(streets(name), buildings=footprints).with_new_classes(8, 1)
        for title, mapped in (("streets alone", bundled), ("with buildings", _with_buildings(name, 1))):
            labels = np.ma.filled(mapped.buildings()["class"], 0)
            mixes = [np.bincount(labels[rows], minlength=9) / rows.sum() for rows in uses.values()]
            overlaps = [np.minimum(mixes[a], mixes[b]).sum() for a, b in ((0, 1), (0, 2), (1, 2))]
            rows.append([f"`{name}`, {title}", *(f"{100 * overlap:.0f}" for overlap in overlaps)])
    return table(["% overlap of classes", "housing and industry", "housing and centre", "industry and centre"], rows)


def footprints() -> str:
    return f"{_periods()}\n\n{_land_uses()}"


def tissue() -> str:
    """Whole `qgis_process` runs."""
    outputs = {key: scratch() / f"{key}.gpkg" for key in ("JUNCTIONS", "OUTPUT")} | {"REPORT": scratch() / "r.html"}
    duitama = {"INPUT": reference("duitama"), **outputs}
    runs = {
        "`embedstreets`, `delhi`, Tissue": tool("embedstreets", INPUT=reference("delhi"), **outputs),
        "the same with Paper": tool("embedstreets", INPUT=reference("delhi"), BUNDLED="Paper", **outputs),
        "`embedstreets`, `duitama`": tool("embedstreets", **duitama),
        "the same with 30,464 buildings, and so with training": tool(
            "embedstreets", BUILDINGS=reference("duitama_buildings"), BUILDINGS_OUTPUT=scratch() / "b.gpkg", **duitama
        ),
        "`trainstreets`, `liege`": tool("trainstreets", LAYERS=[reference("liege")]),
        "`trainstreets`, `porto`": tool("trainstreets", LAYERS=[reference("porto")]),
    }
    return table(["run", "seconds", "peak GB"], [[name, run.seconds, run.gigabytes] for name, run in runs.items()])
