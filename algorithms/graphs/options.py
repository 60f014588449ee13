"""The graph settings, which are the same in every tool."""

from __future__ import annotations

from dataclasses import dataclass

from ..runtime.options import Options, documented, setting
from ..tables.data import Features

ID = "id field"
"""The name under which the chosen id field is passed among a layer's text."""


@documented
@dataclass(frozen=True)
class GraphOptions(Options):
    """Which features count as each other's neighbours.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.GraphOptions(graph="KNN", neighbours=6).neighbours
    6
    """

    graph: str = setting(
        "Auto",
        "Neighbours",
        "Queen links areas that touch, even at a corner. Rook links areas that share a stretch of border. KNN links "
        "each feature to its nearest few. Distance links all features within a distance. Delaunay links each "
        "feature to those that surround it. Auto is Queen for polygons, and KNN for points and lines.",
        choices=("Auto", "Queen", "Rook", "KNN", "Distance", "Delaunay"),
        main=True,
    )
    neighbours: int = setting(
        8,
        "Nearest neighbours (KNN)",
        "How many neighbours each feature has. Features in the very same place are taken all together or not at "
        "all, which can give more.",
        least=1,
    )
    distance: float | None = setting(
        None,
        "Distance band, in metres",
        "Features whose centroids are this close on the ground are neighbours. Leave it blank to use the smallest "
        "distance that gives every feature a neighbour.",
        kind=float,
        least=0,
    )
    tolerance: float | None = setting(
        None,
        "Gap that still counts as touching, in metres",
        "Queen and Rook link areas across a gap this wide. Leave it blank to bridge gaps of up to 0.1 m. On a layer "
        "with no CRS it is in map units.",
        kind=float,
        least=0,
    )
    heaviest: int | None = setting(
        None,
        "Keep each source's heaviest edges",
        "Keeps only this many of your own edges from each feature: those with the greatest weights, such as its "
        "main commuting flows.",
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

    @property
    def are_weights_matrix(self) -> bool:
        """Whether the weights are in a field called `weight`, as `importweights` writes them.

        Such a table is used as it stands. In any other, such as one of trips, a row of 0 or a row from an area to
        itself says nothing of who neighbours whom.
        """
        return any(name.casefold() == "weight" for name in self.table.numbers)


@dataclass(frozen=True)
class WeightOptions(Options):
    graph: GraphOptions = GraphOptions()
    weights: str = setting(
        "Binary",
        "Weights",
        "Binary counts every neighbour alike. Inverse distance gives more weight to the near ones. Edges uses the "
        "weights of your own edges.",
        choices=("Binary", "Inverse distance", "Edges"),
    )
    include_self: bool = setting(
        False, "Include the area itself", "Counts each area among its own neighbours in a lag.", main=True
    )


@documented
@dataclass(frozen=True)
class LagOptions(Options):
    """The settings of `spatial_lag`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.LagOptions.of(statistic="Sum", graph="Rook").links.graph.graph
    'Rook'
    """

    statistic: str = setting(
        "Mean",
        "Statistic",
        "What to work out from the values of each area's neighbours. GCN is the weighted sum that a graph "
        "convolutional network takes: each link is divided by the square root of both ends' numbers of neighbours. "
        "With the area itself included, that is Kipf and Welling's normalisation.",
        choices=("Mean", "Sum", "Minimum", "Maximum", "Standard deviation", "GCN"),
        main=True,
    )
    links: WeightOptions = WeightOptions()
    order: int = setting(
        1,
        "Order",
        "1 takes an area's neighbours, 2 takes the areas that are two links away, and so on.",
        least=1,
        most=20,
    )
    lower_orders: bool = setting(
        False, "Include lower orders", "Takes every area up to that many links away, and not just the farthest ring."
    )
