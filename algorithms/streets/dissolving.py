"""Dissolving: chaining straight pieces into segments that run from one junction to the next.

Once duplicates are dropped, the pieces are called edges. Edge e can be travelled in two directions, called arcs:
arc 2e runs from its lower node to its higher, and arc 2e + 1 runs back. So `arc // 2` is an arc's edge, and
`arc ^ 1` is its reverse.
"""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np

from ..graphs.ground import Ground, location_order
from ..graphs.pieces import connected
from .noding import Pieces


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
class Chains:
    """The dissolved pieces. `junctions` and `course` hold the pieces' nodes; the rest is as in `StreetNetwork`."""

    junctions: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray
    course: np.ndarray
    bounds: np.ndarray
    traces: Traces


def dissolve(pieces: Pieces, ground: Ground) -> Chains:
    """Drop duplicate pieces, and chain the rest into segments."""
    # 1. Number the nodes and the edges by location, so that nothing depends on the order of the layer's rows.
    nodes, positions = _nodes_in_order(pieces, ground)
    numbers = np.zeros(len(pieces.xy), np.int64)
    numbers[nodes] = np.arange(len(nodes))
    tails, heads = numbers[pieces.tails], numbers[pieces.heads]
    keys, edge_of_piece = np.unique(
        np.minimum(tails, heads) * len(nodes) + np.maximum(tails, heads), return_inverse=True
    )
    origins = np.column_stack(np.divmod(keys, len(nodes))).ravel()  # the node that each arc leaves

    # 2. Walk from each junction to the next. A step travels one edge, and a segment is a run of steps.
    is_junction = _find_junctions(origins, np.isin(nodes, pieces.line_ends, kind="table"))
    arcs = _walk(origins, *arcs_by_node(origins, len(nodes)), is_junction)
    step_from, step_to = origins[arcs], origins[arcs ^ 1]
    step_lengths = ground.metres(np.linalg.norm(positions[step_from] - positions[step_to], axis=1))
    segment_of_step = np.cumsum(is_junction[step_from], dtype=np.int32) - 1
    first_steps, last_steps = np.flatnonzero(is_junction[step_from]), np.flatnonzero(is_junction[step_to])

    # 3. Note the step that each of the input's pieces became.
    step_of_edge = np.empty(len(arcs), np.int32)
    step_of_edge[arcs // 2] = np.arange(len(arcs))
    steps = step_of_edge[edge_of_piece]

    junction_of_node = np.cumsum(is_junction) - 1
    return Chains(
        junctions=nodes[is_junction],
        ends=junction_of_node[np.column_stack([step_from[first_steps], step_to[last_steps]])],
        lengths=np.bincount(segment_of_step, step_lengths),
        # A segment's course is the node that its first step leaves, and then the node that each step reaches.
        course=nodes[np.insert(step_to, first_steps, step_from[first_steps])],
        bounds=np.append(0, np.cumsum(last_steps - first_steps + 2)),
        traces=Traces(pieces.owners, segment_of_step[steps], step_lengths[steps], tails == step_from[steps], steps),
    )


def arcs_by_node(origins: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays, `starts` and `arcs`, such that the arcs that leave node n are `arcs[starts[n]:starts[n + 1]]`."""
    return np.append(0, np.cumsum(np.bincount(origins, minlength=count))), np.argsort(origins, kind="stable")


def _nodes_in_order(pieces: Pieces, ground: Ground) -> tuple[np.ndarray, np.ndarray]:
    """The nodes that some piece uses, in order of location, and their positions on the ground."""
    used = np.flatnonzero(np.bincount(np.concatenate([pieces.tails, pieces.heads])))
    positions = ground.positions(pieces.xy[used])
    order = np.argsort(location_order(ground.flatten(positions)), kind="stable")
    return used[order], positions[order]


def _find_junctions(origins: np.ndarray, ends_line: np.ndarray) -> np.ndarray:
    """Whether each node is a junction, which it is unless exactly two edges meet there.

    A ring on its own would then have none. If it was drawn as two streets between the same two points, those are its
    junctions. Otherwise its first node is.
    """
    is_junction = np.bincount(origins) != 2
    components = connected(len(is_junction), origins[::2], origins[1::2])
    is_ring = np.bincount(components, is_junction) == 0
    is_two_streets = is_ring & (np.bincount(components, ends_line) == 2)
    is_junction |= is_two_streets[components] & ends_line
    in_plain_rings = np.flatnonzero((is_ring & ~is_two_streets)[components])
    is_junction[in_plain_rings[np.unique(components[in_plain_rings], return_index=True)[1]]] = True
    return is_junction


@numba.njit(cache=True, nogil=True)
def _walk(origins: np.ndarray, starts: np.ndarray, leaving: np.ndarray, is_junction: np.ndarray) -> np.ndarray:
    """The arcs taken in walking every edge once, a segment at a time, from each junction in turn."""
    walked = np.zeros(len(origins) // 2, np.bool_)
    taken, count = np.empty(len(walked), np.int64), 0
    for junction in np.flatnonzero(is_junction):
        for slot in range(starts[junction], starts[junction + 1]):
            arc = leaving[slot]
            while not walked[arc // 2]:
                walked[arc // 2], taken[count] = True, arc
                count += 1
                way_back = arc ^ 1
                reached = origins[way_back]
                if is_junction[reached]:
                    break
                one, other = leaving[starts[reached]], leaving[starts[reached] + 1]
                arc = other if one == way_back else one
    return taken
