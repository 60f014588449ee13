"""The graph settings, which are the same in every tool."""

from __future__ import annotations

from dataclasses import dataclass

from ..runtime.options import Options, setting
from ..tables.data import Features

ID = "id field"
"""The name under which the chosen id field is passed among a layer's text."""


@dataclass(frozen=True)
class GraphOptions(Options):
    graph: str = setting(
        "Auto",
        "Neighbours",
        "Queen: areas that touch. Rook: areas that share a stretch of border. KNN: the nearest few. Distance: all "
        "within a distance. Delaunay: natural neighbours. Auto is Queen for polygons and KNN otherwise.",
        choices=("Auto", "Queen", "Rook", "KNN", "Distance", "Delaunay"),
        main=True,
    )
    neighbours: int = setting(8, "Nearest neighbours (KNN)", "How many neighbours each feature has.", least=1)
    distance: float | None = setting(
        None,
        "Distance band, in metres",
        "Features whose centroids are this close on the ground are neighbours. Blank is the smallest distance that "
        "leaves no island.",
        kind=float,
        least=0,
    )
    tolerance: float | None = setting(
        None,
        "Gap that still counts as touching, in metres",
        "For Queen and Rook. Blank mends gaps of up to 0.1 m. On a layer with no CRS it is in map units.",
        kind=float,
        least=0,
    )
    heaviest: int | None = setting(
        None,
        "Keep each source's heaviest edges",
        "Cuts your own edges to this many for each source, by weight: the main commuting flows, say.",
        kind=int,
        least=1,
    )


@dataclass(frozen=True)
class Edges:
    """The user's own links: a table with the text fields `source` and `target`, or lines.

    If the layer being linked has no ids, lines link the features that their ends fall on. The table's one numeric
    field, if it has one, is the weight. With `add`, the links join those of the graph options.
    """

    table: Features
    add: bool = False


@dataclass(frozen=True)
class WeightOptions(Options):
    graph: GraphOptions = GraphOptions()
    weights: str = setting(
        "Binary",
        "Weights",
        "Binary counts every neighbour alike. Inverse distance favours the near ones. Edges uses the weights of your "
        "own edges.",
        choices=("Binary", "Inverse distance", "Edges"),
    )
    include_self: bool = setting(
        False, "Include the area itself", "Counts each area among its own neighbours in a lag.", main=True
    )


@dataclass(frozen=True)
class LagOptions(Options):
    statistic: str = setting(
        "Mean",
        "Statistic",
        "Over each area's neighbours. GCN divides each link by the root of both ends' degrees; with the area itself "
        "included, that is Kipf and Welling's normalisation.",
        choices=("Mean", "Sum", "Minimum", "Maximum", "Standard deviation", "GCN"),
        main=True,
    )
    links: WeightOptions = WeightOptions()
    order: int = setting(1, "Order", "2 takes the areas that are two links away, and so on.", least=1, most=20)
    lower_orders: bool = setting(False, "Include lower orders", "Takes every area up to that many links away.")
