"""The classic measures of street form, as OSMnx's `basic_stats` defines them, for every ego-graph at once."""

from __future__ import annotations

import numpy as np
from scipy import special

from ..runtime.feedback import InputError, progress, stage
from ..runtime.threads import in_parallel
from ..tables.data import Columns, Features
from .centrality import centrality, normalise, path_sums, simple_graph
from .egos import Egos, check_radius, in_blocks, mean_size
from .network import StreetNetwork
from .networkoptions import ONE_WAY, CentralityOptions
from .selection import tag

CACHED_MEMBERS = 2**14
"""Ego-graphs with so many junctions in all are searched while they are in the processor's cache."""
TITLES = {
    "closeness_networkwide": "Closeness in the city",
    "betweenness_networkwide": "Betweenness in the city",
    "closeness_egograph": "Local closeness",
    "betweenness_egograph": "Local betweenness",
    "n": "Junctions",
    "m": "Directed edges (a two-way street is two)",
    "k_avg": "Directed edges per junction, in and out",
    "edge_length_total": "Total length of directed edges (m)",
    "edge_length_avg": "Mean length of a directed edge (m)",
    "streets_per_node_avg": "Streets per junction",
    "intersection_count": "Intersections",
    "street_length_total": "Total street length (m)",
    "street_segment_count": "Street segments",
    "street_length_avg": "Mean segment length (m)",
    "circuity_avg": "Circuity",
    "dead_end_share": "Share of dead ends",
    "orientation_entropy": "Orientation entropy",
}
BEARING_BINS = 36
BOTH, FORWARD, BACKWARD = (True, True), (True, False), (False, True)
DIRECTIONS = {
    **dict.fromkeys(("", "no", "n", "false", "f", "0", "b", "alternating", "reversible"), BOTH),
    **dict.fromkeys(("yes", "y", "true", "t", "1", "ft"), FORWARD),
    **dict.fromkeys(("-1", "reverse", "tf"), BACKWARD),
}
"""Whether traffic may run with and against a line, by OpenStreetMap's codes, Esri's (FT and TF), or true and false."""
GEOFABRIK_DIRECTIONS = {"f": FORWARD, "t": BACKWARD}
"""In a field that has B for both ways, F and T don't stand for false and true."""


def directed_edges(features: Features, network: StreetNetwork) -> np.ndarray:
    """1 for each segment that is one-way along any part of it, and otherwise 2."""
    if ONE_WAY not in features.text:
        return np.full(len(network.ends), 2)
    traces, codes = network.traces, [value.lower() for value in features.text[ONE_WAY]]
    is_geofabrik = "b" in codes or "fclass" in features.text
    directions = DIRECTIONS | GEOFABRIK_DIRECTIONS if is_geofabrik else DIRECTIONS
    if unknown := [row for row in np.unique(traces.rows).tolist() if codes[row] not in directions]:
        raise InputError(
            f"The one-way field of '{features.name}' has '{features.text[ONE_WAY][unknown[0]]}' in row "
            f"{unknown[0] + 1}. It takes yes, no and -1; true and false; B, F and T; or FT and TF. Correct the "
            "value, or choose another field."
        )
    ways = np.array([directions.get(code, BOTH) for code in codes])
    ways[[kind == "roundabout" and not code for kind, code in zip(tag(features, "junction"), codes)], 1] = False
    ways = np.where(traces.forward[:, None], ways[traces.rows], ways[traces.rows, ::-1])
    both = (np.bincount(traces.steps, ways[:, 0]) > 0) & (np.bincount(traces.steps, ways[:, 1]) > 0)
    return np.where(np.bincount(traces.segments, ~both[traces.steps]) > 0, 1, 2)


class Form:
    """Measures ego-graphs of one network."""

    def __init__(self, network: StreetNetwork, edges: np.ndarray | None = None) -> None:
        self._network = network
        self._edges = np.full(len(network.ends), 2) if edges is None else edges
        tails, heads = network.positions[network.ends.T]
        east, north = network.ground.east_and_north((tails + heads) / 2, heads - tails).T
        # A street's two directions fall in opposite bins, so half the circle holds all that there is to know.
        bins = np.round(np.arctan2(east, north) / (2 * np.pi) * BEARING_BINS).astype(np.int64) % (BEARING_BINS // 2)
        self._bins = np.where(network.ends[:, 0] == network.ends[:, 1], -1, bins)

    def statistics(self, egos: Egos) -> Columns:
        network, half = self._network, BEARING_BINS // 2
        owners = np.repeat(np.arange(len(egos)), egos.links)

        def over_segments(values: np.ndarray) -> np.ndarray:
            return np.bincount(owners, values[egos.segments], len(egos))

        def over_junctions(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(values[egos.junctions], egos.firsts, dtype=np.int64)

        edges, length = over_segments(self._edges).astype(np.int64), over_segments(network.lengths)
        edge_length, dead_ends = over_segments(self._edges * network.lengths), over_junctions(network.streets == 1)
        cells = owners * (half + 1) + self._bins[egos.segments] + 1
        bearings = np.bincount(cells, minlength=len(egos) * (half + 1)).reshape(len(egos), -1)[:, 1:]
        with np.errstate(divide="ignore", invalid="ignore"):
            straight = over_segments(network.straight_lengths)
            return {
                "n": egos.sizes,
                "m": edges,
                "k_avg": 2 * edges / egos.sizes,
                "edge_length_total": edge_length,
                "edge_length_avg": edge_length / edges,
                "streets_per_node_avg": over_junctions(network.streets) / egos.sizes,
                "intersection_count": egos.sizes - dead_ends,
                "street_length_total": length,
                "street_segment_count": egos.links,
                "street_length_avg": length / egos.links,
                "circuity_avg": length / np.where(straight > 0, straight, np.nan),
                "dead_end_share": dead_ends / egos.sizes,
                "orientation_entropy": np.log(2) + special.entr(bearings / bearings.sum(1, keepdims=True)).sum(axis=1),
            }

    def centralities(self, egos: Egos, *, in_hops: bool) -> Columns:
        """Those of each ego-graph's own junction, within it."""
        return stacked(in_parallel(lambda part: self._centralities(part, in_hops), egos.split(CACHED_MEMBERS)))

    def _centralities(self, egos: Egos, in_hops: bool) -> Columns:
        members = len(egos.junctions)
        graph = simple_graph(members, egos.ends, self._network.lengths[egos.segments])
        sums = path_sums(graph, np.arange(members), np.ones(members), in_hops=in_hops)
        closeness, betweenness = normalise(sums[:, egos.firsts], egos.sizes, egos.sizes)
        return {"closeness_egograph": closeness, "betweenness_egograph": betweenness}


def stacked(blocks: list[Columns]) -> Columns:
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def local_measures(
    features: Features, network: StreetNetwork, centres: np.ndarray, radius: float, options: CentralityOptions
) -> Columns:
    """The measures of `TITLES` that depend on the radius, for the junctions `centres`."""
    # Centrality searches an ego-graph once from each member, though each search is a light one.
    size = mean_size(network, centres, radius)
    check_radius(size * len(centres) * max(size / 50, 1), radius)
    form, blocks = Form(network, directed_edges(features, network)), []
    for block, egos in in_blocks(network, centres, radius):
        blocks.append(form.centralities(egos, in_hops=options.centrality == "Hops") | form.statistics(egos))
        progress(min(block.stop / len(centres), 1))
    return stacked(blocks)


def all_measures(
    features: Features, network: StreetNetwork, centres: np.ndarray, radius: float, options: CentralityOptions
) -> Columns:
    """Every measure of `TITLES`, for the junctions `centres`."""
    with stage(0, 0.5):
        local = local_measures(features, network, centres, radius, options)
    city = simple_graph(len(network), network.ends, network.lengths)
    closeness, betweenness = centrality(city, in_hops=options.centrality == "Hops", exact_up_to=options.exact_up_to)
    return {"closeness_networkwide": closeness[centres], "betweenness_networkwide": betweenness[centres]} | local
