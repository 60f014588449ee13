"""A street network: junctions, and the segments between them."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from ..graphs.ground import Ground
from ..graphs.pieces import connected
from ..runtime.feedback import InputError, log
from ..tables.arrays import shapes_of
from ..tables.data import Columns, Features, Shapes, Table
from .dissolving import Traces, arcs_by_node, dissolve
from .lines import Lines
from .networkoptions import LEVEL, JoiningOptions, NetworkOptions
from .noding import Pieces, join
from .plane import Plane
from .selection import highway_classes, select_streets


@dataclass(frozen=True)
class Routes:
    """Junctions are in order of location, with `xy` in the layer's CRS.

    Segment s joins the junctions `ends[s]`, which are the same for a loop.
    """

    xy: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray

    def __len__(self) -> int:
        return len(self.xy)

    @cached_property
    def exits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """CSR adjacency: where each junction's exits start, and each exit's far junction and segment."""
        starts, order = arcs_by_node(self.ends.ravel(), len(self))
        return starts, self.ends.ravel()[order ^ 1].astype(np.int32), (order // 2).astype(np.int32)

    def routes_among(self, junctions: np.ndarray) -> tuple[Routes, np.ndarray]:
        """The routes between some junctions, which must be in order; and the segments that those are."""
        numbers = np.full(len(self), -1)
        numbers[junctions] = np.arange(len(junctions))
        segments = np.flatnonzero((numbers[self.ends] >= 0).all(axis=1))
        return Routes(self.xy[junctions], numbers[self.ends[segments]], self.lengths[segments]), segments


@dataclass(frozen=True)
class StreetNetwork(Routes):
    """Routes as they lie on the ground. Segment s runs through the vertices `course[bounds[s]:bounds[s + 1]]`."""

    ground: Ground
    course: np.ndarray
    bounds: np.ndarray
    traces: Traces

    @cached_property
    def positions(self) -> np.ndarray:
        return self.ground.positions(self.xy)

    @cached_property
    def plane(self) -> Plane:
        return Plane(self.ground, self.positions)

    @cached_property
    def on_plane(self) -> np.ndarray:
        return self.plane.of(self.xy)

    @cached_property
    def streets(self) -> np.ndarray:
        """The streets that meet at each junction. A loop counts twice."""
        return np.bincount(self.ends.ravel(), minlength=len(self))

    @cached_property
    def straight_lengths(self) -> np.ndarray:
        """The distance between each segment's ends."""
        tails, heads = self.positions[self.ends.T]
        return self.ground.metres(np.linalg.norm(heads - tails, axis=1))

    def junction_table(self, columns: Columns) -> Table:
        columns = {"node_id": np.arange(1, len(self) + 1), "streets": self.streets, **columns}
        return Table(
            columns,
            geometry="Point",
            shapes=Shapes.of_points(self.ground.wrap(self.xy)),
            aliases={"node_id": "Junction number", "streets": "Streets that meet here"},
        )

    def lines(self) -> np.ndarray:
        owners = np.repeat(np.arange(len(self.ends)), np.diff(self.bounds))
        # A segment moves as a whole, so that one across the 180th meridian isn't drawn round the world.
        firsts = self.course[self.bounds[:-1]]
        return shapely.linestrings(self.course + (self.ground.wrap(firsts) - firsts)[owners], indices=owners)

    def segment_table(self) -> Table:
        columns = {"source": self.ends[:, 0] + 1, "target": self.ends[:, 1] + 1, "length_m": self.lengths}
        return Table(columns, geometry="LineString", shapes=shapes_of(self.lines()))


def _dissolved(pieces: Pieces, ground: Ground) -> tuple[StreetNetwork, np.ndarray]:
    """The network that the pieces make, and each junction's node among them."""
    chains = dissolve(pieces, ground)
    xy, course = pieces.xy[chains.junctions], pieces.xy[chains.course]
    network = StreetNetwork(xy, chains.ends, chains.lengths, ground, course, chains.bounds, chains.traces)
    return network, chains.junctions


def _merge_junctions(pieces: Pieces, network: StreetNetwork, nodes: np.ndarray, metres: float) -> Pieces:
    """Draw each cluster of junctions that short segments join into one, at their middle."""
    ends, streets = network.ends, network.streets
    short = (network.lengths <= metres) & (streets[ends] > 2).all(axis=1)
    groups = connected(len(network), *ends[short].T)
    # The long way round a roundabout is inside the cluster too; a real loop of street is much longer.
    inside = (groups[ends[:, 0]] == groups[ends[:, 1]]) & (short | (network.lengths <= np.pi * metres))
    sizes = np.bincount(groups)
    middles = np.column_stack([np.bincount(groups, axis) for axis in network.xy.T]) / sizes[:, None]
    moved = np.arange(len(pieces.xy))
    moved[nodes] = len(pieces.xy) + groups
    keep = ~inside[network.traces.segments]
    if not keep.any():
        raise InputError(f"Merging junctions within {metres:g} m leaves no street. Lower MERGE.")
    log.info(f"Merged {sizes[sizes > 1].sum():,} junctions into {(sizes > 1).sum():,}.")
    tails, heads = moved[pieces.tails[keep]], moved[pieces.heads[keep]]
    return dataclasses.replace(
        pieces, xy=np.concatenate([pieces.xy, middles]), tails=tails, heads=heads, owners=pieces.owners[keep]
    )


def _levels(features: Features) -> np.ndarray:
    """A number for each line's level: 0 for the ground, however that is written."""
    values = [value.strip().lower() for value in features.text.get(LEVEL, [])]
    names = sorted(set(values) - {"", "0", "no", "n", "f", "false", "none"})
    numbers = {name: number + 1 for number, name in enumerate(names)}
    return (
        np.array([numbers.get(value, 0) for value in values], np.int32) if names else np.zeros(len(features), np.int32)
    )


def _lacks_nodes_at_crossings(features: Features, pieces: Pieces, network: StreetNetwork) -> bool:
    """Whether the crossings with no common vertex are too many to be bridges.

    In a noded layer of suburbs or motorways, bridges can outnumber crossroads. They don't outnumber all the junctions
    at common vertices, and OpenStreetMap and Overture are noded in any case.
    """
    crossroads = int((network.streets >= 4).sum())
    if pieces.crossings > max(crossroads, pieces.drawn_junctions):
        return True
    return pieces.crossings > max(5 * crossroads, pieces.drawn_junctions / 5, 5) and highway_classes(features) is None


def build_network(
    features: Features,
    options: NetworkOptions = NetworkOptions(),
    joining: JoiningOptions = JoiningOptions(),
    *,
    keep: np.ndarray | None = None,
    lines: Lines | None = None,
) -> StreetNetwork:
    """The network that a layer of lines draws, however it is cut into features.

    `keep` says whether each row is a street, in place of the choice that `options` makes. `lines` are the
    layer's own, if they have been read already.
    """
    lines = Lines.of(features) if lines is None else lines
    lines = lines.only(select_streets(features, options.streets) if keep is None else keep)
    if not (lines.begins[:-1] & (lines.xy[:-1] != lines.xy[1:]).any(axis=1)).any():
        raise InputError(f"The streets of layer '{features.name}' have no length. Choose a layer of centre lines.")
    ground, levels = lines.ground(features), _levels(features)[lines.owners]
    pieces = join(ground.unwrap(lines.xy), lines.owners, lines.starts, levels, ground.scale(), joining)
    if not len(pieces.tails):
        raise InputError(f"The lines of '{features.name}' are all shorter than TOLERANCE. Check the layer's CRS.")
    network, nodes = _dissolved(pieces, ground)
    if _lacks_nodes_at_crossings(features, pieces, network):
        log.warning(
            f"Lines of '{features.name}' cross {pieces.crossings:,} times with no common vertex, which is most of "
            "its crossings. They were taken for bridges. If they are junctions, set JOIN_CROSSINGS "
            "('Join lines wherever they cross')."
        )
    if options.merge:
        network, _ = _dissolved(_merge_junctions(pieces, network, nodes, options.merge), ground)
    log.info(
        f"'{features.name}': {len(network):,} junctions, {len(network.ends):,} segments, "
        f"{network.lengths.sum() / 1000:,.1f} km."
    )
    return network
