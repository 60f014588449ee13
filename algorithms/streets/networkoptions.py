"""The settings that turn lines into a street network, and those of its classic measures."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..runtime.feedback import InputError
from ..runtime.options import Options, documented, setting
from ..tables.typed import items

OSM_CLASS_FIELDS = ("highway", "fclass")
OVERTURE_FIELDS = ("subtype", "class", "subclass")
SIDEWALK_FIELDS = ("sidewalk", "sidewalk:both", "sidewalk:left", "sidewalk:right")
TAG_FIELDS = ("area", "access", "motor_vehicle", "motorcar", "foot", "service", "footway", "junction")
FIELDS = (*OSM_CLASS_FIELDS, *OVERTURE_FIELDS, *SIDEWALK_FIELDS, *TAG_FIELDS, "other_tags", "access_restrictions")
"""The text fields that are read from a street layer, where it has them."""

LEVEL, ONE_WAY = "level field", "one-way field"
"""The names under which a layer's chosen fields of levels and of one-way streets are passed."""


@documented
@dataclass(frozen=True)
class JoiningOptions(Options):
    """How one layer's lines are joined. This depends on how the layer was drawn, so a model doesn't keep it.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.JoiningOptions(join_crossings=True).tolerance
    0.05
    """

    tolerance: float = setting(
        0.05,
        "Gap that still joins, in metres",
        "A line that stops this close to another is joined to it. So are two lines that cross where each has a "
        "vertex this close to the other's.",
        least=0,
        most=100,
    )
    join_crossings: bool = setting(
        False,
        "Join lines wherever they cross",
        "Use this for a layer that was drawn with no vertex at its crossroads. It also joins a bridge to the road "
        "beneath, unless a level field keeps them apart. OpenStreetMap and Overture never need it.",
    )


@documented
@dataclass(frozen=True)
class NetworkOptions(Options):
    """What counts as a street and as a junction. A model keeps these settings.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.NetworkOptions(streets="Walkable", merge=20.0)
    NetworkOptions(streets='Walkable', merge=20.0)
    """

    streets: str = setting(
        "Drivable",
        "Streets that count",
        "Chooses among the lines of a layer from OpenStreetMap, Geofabrik or Overture, by their class and access. "
        "Every line of any other layer is used.",
        choices=("Drivable", "Walkable", "All"),
        main=True,
    )
    merge: float = setting(
        0.0,
        "Merge junctions within, in metres",
        "Junctions joined by a street this short become one, so that a roundabout or a dual carriageway's crossing "
        "counts once. 20 to 30 suits most cities; 0 merges none.",
        least=0,
        most=200,
    )


def radius_setting() -> Any:
    return setting(
        500.0,
        "Ego-graph radius, in metres",
        "A junction's ego-graph is the part of the network that lies within this distance of it, along the streets.",
        least=1,
    )


@dataclass(frozen=True)
class CentralityOptions(Options):
    centrality: str = setting(
        "Hops",
        "Measure paths in",
        "Closeness and betweenness rest on shortest paths. Hops counts the segments along a path, as De Sabbata and "
        "colleagues (2023) do. Metres adds up their lengths.",
        choices=("Hops", "Metres"),
    )
    exact_up_to: int = setting(
        30_000,
        "Exact city-wide centrality up to",
        "In a network with more connected junctions than this, city-wide closeness and betweenness are estimated "
        "from 2,000 of them, which is much quicker.",
        least=2000,
    )


@documented
@dataclass(frozen=True)
class MetricsOptions(Options):
    """The settings of `street_metrics`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.MetricsOptions.of(radius=400.0, radii="800;1200").further_radii
    [800, 1200]
    """

    network: NetworkOptions = NetworkOptions()
    radius: float = radius_setting()
    paths: CentralityOptions = CentralityOptions()
    joining: JoiningOptions = JoiningOptions()
    radii: str = setting(
        "",
        "Further radii, in metres",
        "Repeats the measures at each of these radii, such as 250;1000. Their fields end in the radius: "
        "circuity_avg_250, circuity_avg_1000.",
        main=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _whole_metres(self.radii)

    @property
    def further_radii(self) -> list[int]:
        return _whole_metres(self.radii)


def _whole_metres(typed: str) -> list[int]:
    radii = [item.strip().removesuffix("m").strip() for item in items(typed)]
    # A part that starts with 0 is the tail of a number such as 1,000.
    if not all(radius.isdecimal() and not radius.startswith("0") for radius in radii):
        raise InputError(f"RADII should be whole metres parted by semicolons, such as 250;1000, and not '{typed}'.")
    return list(dict.fromkeys(map(int, radii)))
