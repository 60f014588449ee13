"""How much of the classic measures a street model's pooled values hold, in cities that it never saw."""

from __future__ import annotations

import numpy as np

from .. import algorithms as sg
from ..algorithms.runtime.about import ROOT
from ..algorithms.streets.egos import ego_graphs
from ..algorithms.streets.measures import TITLES, Form
from ..algorithms.streets.model import BUNDLED
from ..algorithms.streets.network import build_network
from ..algorithms.tables.data import Features
from .layers import read, reference, scratch
from .measure import table

MEASURES = ("streets_per_node_avg", "street_length_avg", "circuity_avg", "dead_end_share", "orientation_entropy")
CITIES = (
    *("aleppo", "bucaramanga", "cobb_county", "columbus", "edinburgh_os_open_roads"),
    *("liege", "newport", "porto", "porto_alegre", "salt_lake_city"),
)
DESIGNS = {"Paper": {}, "Geometric": {"circuity": True, "angles": True, "dimensions": 8}}
STEPS = 8000


def unexplained(city: Features, model: object) -> np.ndarray:
    """For each measure, 1 - R² of a least-squares fit from the pooled values."""
    columns = sg.embed_streets(city, model=str(model), wanted=["JUNCTIONS"]).tables["JUNCTIONS"].columns
    pooled = np.column_stack([values for name, values in columns.items() if name.startswith("pool_")])
    valued, network = np.flatnonzero(~np.isnan(pooled[:, 0])), build_network(city)
    measures = Form(network).statistics(ego_graphs(network, valued, 500))
    terms, wanted = np.c_[np.ones(len(valued)), pooled[valued]], np.column_stack([measures[name] for name in MEASURES])
    return (wanted - terms @ np.linalg.lstsq(terms, wanted)[0]).var(axis=0) / wanted.var(axis=0)


def form() -> str:
    cities, path = [read(reference(name), text=["highway"]) for name in CITIES], scratch() / "form.safetensors"
    sample = read(ROOT / "resources" / "samples" / "coquimbo_streets.gpkg", text=["highway"])
    found = {}
    for design, settings in DESIGNS.items():
        found[design] = [unexplained(sample, BUNDLED[design])]
        for half in (0, 1):
            options = sg.TrainOptions.of(steps=STEPS, **settings)
            path.write_bytes(sg.train_streets(cities[1 - half :: 2], options).files["MODEL"])
            found[design] += [unexplained(city, path) for city in cities[half::2]]
    paper, geometric = (np.array(shares) for shares in found.values())
    names = [f"`{city.name}`" for city in (sample, *cities[::2], *cities[1::2])]
    rows = [
        *zip(names, paper.mean(axis=1), geometric.mean(axis=1)),
        *zip((f"{TITLES[name]}, over all cities" for name in MEASURES), paper.mean(axis=0), geometric.mean(axis=0)),
        ("**mean**", paper.mean(), geometric.mean()),
    ]
    cells = [[name, f"{first:.3f}", f"{second:.3f}", f"{second / first:.2f}"] for name, first, second in rows]
    return table(["unexplained variance", *DESIGNS, "ratio"], cells)
