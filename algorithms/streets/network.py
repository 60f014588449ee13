"""A street network: junctions, and the segments between them."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
import shapely

from ..graphs.ground import Ground, location_order
from ..graphs.pieces import first_equal, vertices_of
from ..graphs.places import geometries_of
from ..runtime.feedback import InputError, log
from ..tables.arrays import shapes_of
from ..tables.data import Columns, Features, Table
from .networkoptions import LEVEL, JoiningOptions, NetworkOptions
from .noding import Pieces, connected, join
from .selection import select_streets


@dataclass(frozen=True)
class Traces:
    """Where each piece of each input line went: its row, its segment, its length, and whether it runs the same way."""

    rows: np.ndarray
    segments: np.ndarray
    lengths: np.ndarray
    forward: np.ndarray
    steps: np.ndarray
    """Equal for the pieces that duplicate each other."""


@dataclass(frozen=True)
class StreetNetwork:
    """Junctions are in order of location, with `xy` in the layer's CRS.

    Segment s joins the junctions `ends[s]`, which are the same for a loop, through the vertices
    `course[bounds[s]:bounds[s + 1]]`.
    """

    ground: Ground
    xy: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray
    course: np.ndarray
    bounds: np.ndarray
    traces: Traces

    def __len__(self) -> int:
        return len(self.xy)

    @cached_property
    def positions(self) -> np.ndarray:
        return self.ground.positions(self.xy)

    @cached_property
    def streets(self) -> np.ndarray:
        """The streets that meet at each junction. A loop counts twice."""
        return np.bincount(self.ends.ravel(), minlength=len(self))

    @cached_property
    def straight_lengths(self) -> np.ndarray:
        """The distance between each segment's ends."""
        tails, heads = self.positions[self.ends.T]
        return self.ground.metres(np.linalg.norm(heads - tails, axis=1))

    @cached_property
    def exits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """CSR adjacency: where each junction's exits start, and each exit's far junction and segment."""
        starts, order = _incident(self.ends.ravel(), len(self))
        return starts, self.ends.ravel()[order ^ 1].astype(np.int32), (order // 2).astype(np.int32)

    def junction_table(self, columns: Columns) -> Table:
        columns = {"node_id": np.arange(1, len(self) + 1), "streets": self.streets, **columns}
        return Table(columns, geometry="Point", shapes=shapes_of(shapely.points(self.ground.wrap(self.xy))))

    def lines(self) -> np.ndarray:
        owners = np.repeat(np.arange(len(self.ends)), np.diff(self.bounds))
        # A segment moves as a whole, so that one across the 180th meridian isn't drawn round the world.
        firsts = self.course[self.bounds[:-1]]
        return shapely.linestrings(self.course + (self.ground.wrap(firsts) - firsts)[owners], indices=owners)

    def segment_table(self) -> Table:
        columns = {"source": self.ends[:, 0] + 1, "target": self.ends[:, 1] + 1, "length_m": self.lengths}
        return Table(columns, geometry="LineString", shapes=shapes_of(self.lines()))


def _incident(ends: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    starts = np.concatenate([[0], np.cumsum(np.bincount(ends, minlength=count))])
    return starts, np.argsort(ends, kind="stable")


@numba.njit(cache=True, nogil=True)
def _walk(ends: np.ndarray, starts: np.ndarray, exits: np.ndarray, stops: np.ndarray, steps: np.ndarray) -> None:
    """Follow the pieces from each stop to the next, writing in `steps` the end by which each is entered."""
    walked = np.zeros(len(ends) // 2, np.bool_)
    taken = 0
    for node in range(len(stops)):
        for slot in range(starts[node], starts[node + 1] if stops[node] else 0):
            end = exits[slot]
            while not walked[end // 2]:
                walked[end // 2], steps[taken] = True, end
                taken += 1
                reached = ends[end ^ 1]
                if stops[reached]:
                    break
                end = exits[starts[reached]] + exits[starts[reached] + 1] - (end ^ 1)


def _dissolve(pieces: Pieces, ground: Ground) -> tuple[StreetNetwork, np.ndarray]:
    """Drop duplicate pieces and chain the rest. Also gives the node of each junction."""
    tails, heads = pieces.tails, pieces.heads
    same = first_equal(np.minimum(tails, heads), np.maximum(tails, heads))
    is_first = same == np.arange(len(same))
    copies = (np.cumsum(is_first) - 1)[same]
    ends = np.column_stack([tails, heads])[is_first].ravel()
    used = np.flatnonzero(np.bincount(ends))
    positions = ground.positions(pieces.xy[used])
    order = np.argsort(location_order(ground.flatten(positions)), kind="stable")
    used, positions = used[order], positions[order]
    number = np.zeros(len(pieces.xy), np.int64)
    number[used] = np.arange(len(used))
    ends = number[ends]
    ends = np.sort(ends.reshape(-1, 2), axis=1)
    order = np.argsort(ends[:, 0] * len(used) + ends[:, 1])
    ends, copies = ends[order].ravel(), np.argsort(order)[copies]

    starts, exits = _incident(ends, len(used))
    stops = np.diff(starts) != 2
    groups = connected(len(used), ends[::2], ends[1::2])
    leaders = np.zeros(groups.max() + 1, np.int64)
    leaders[groups[::-1]] = np.arange(len(used))[::-1]
    # A ring on its own keeps one junction; or, if it is two streets between the same two points, those points.
    drawn = np.isin(used, pieces.line_ends, kind="table")
    stops |= drawn & ((np.bincount(groups, stops) == 0) & (np.bincount(groups, drawn) == 2))[groups]
    stops[leaders[np.bincount(groups, stops) == 0]] = True
    steps = np.empty(len(ends) // 2, np.int64)
    _walk(ends, starts, exits, stops, steps)

    entered, left = ends[steps], ends[steps ^ 1]
    segments = np.cumsum(stops[entered]) - 1
    lengths = ground.metres(np.linalg.norm(positions[entered] - positions[left], axis=1))
    firsts = np.flatnonzero(stops[entered])
    junction = np.cumsum(stops) - 1
    step_of = np.empty_like(steps)
    step_of[steps // 2] = np.arange(len(steps))
    mine = step_of[copies]
    network = StreetNetwork(
        ground,
        xy=pieces.xy[used[stops]],
        ends=junction[np.column_stack([entered[firsts], left[stops[left]]])],
        lengths=np.bincount(segments, lengths),
        course=pieces.xy[used[np.insert(left, firsts, entered[firsts])]],
        bounds=np.append(firsts + np.arange(len(firsts)), len(steps) + len(firsts)),
        traces=Traces(pieces.owners, segments[mine], lengths[mine], number[tails] == entered[mine], mine),
    )
    return network, used[stops]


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
    return np.array([numbers.get(value, 0) for value in values]) if names else np.zeros(len(features), np.int64)


def build_network(
    features: Features, options: NetworkOptions = NetworkOptions(), joining: JoiningOptions = JoiningOptions()
) -> StreetNetwork:
    """The network that a layer of lines draws, however it is cut into features."""
    lines = geometries_of(features)
    rows = np.flatnonzero(shapely.get_dimensions(lines) == 1)
    if not len(rows):
        raise InputError(f"Layer '{features.name}' has no lines. Choose a layer of street centre lines.")
    rows = rows[select_streets(features, options.streets)[rows]]
    xy, owners, starts = vertices_of(lines[rows])
    if not (xy[starts] != xy[starts + 1]).any():
        raise InputError(f"The streets of layer '{features.name}' have no length. Choose a layer of centre lines.")
    ground = Ground(features.name, features.crs, xy)
    ground.require_metres("a street network")
    pieces = join(ground.unwrap(xy), rows[owners], starts, _levels(features)[rows[owners]], ground.scale(), joining)
    if not len(pieces.tails):
        raise InputError(f"The lines of '{features.name}' are all shorter than TOLERANCE. Check the layer's CRS.")
    network, nodes = _dissolve(pieces, ground)
    if pieces.crossings > (network.streets >= 4).sum():
        log.warning(
            f"Lines of '{features.name}' cross {pieces.crossings:,} times with no common vertex, which is most of "
            "its crossings. They were taken for bridges. If they are junctions, set JOIN_CROSSINGS "
            "('Join lines wherever they cross')."
        )
    if options.merge:
        network, _ = _dissolve(_merge_junctions(pieces, network, nodes, options.merge), ground)
    log.info(
        f"'{features.name}': {len(network):,} junctions, {len(network.ends):,} segments, "
        f"{network.lengths.sum() / 1000:,.1f} km."
    )
    return network
