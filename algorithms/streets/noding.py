"""Noding: cutting lines into straight pieces that share a node wherever the lines meet.

A node is named by the index of one of the vertices that it stands for.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..graphs.pieces import connected, first_equal
from . import contacts
from .contacts import EXACT_METRES, Crossings, Drawing, Pairs, Touches
from .networkoptions import JoiningOptions


@dataclass(frozen=True)
class Pieces:
    """Straight pieces between nodes. `xy` is indexed by node, and not every node is used."""

    xy: np.ndarray
    tails: np.ndarray
    heads: np.ndarray
    owners: np.ndarray
    """The layer's row that each piece came from."""
    line_ends: np.ndarray
    """The nodes at which lines were drawn to start or finish."""
    crossings: int
    """How often two pieces cross with no node there."""
    drawn_junctions: int
    """At how many common vertices three or more pieces met, before anything was joined."""


@dataclass(frozen=True)
class Cuts:
    """Each of `pieces` is to be cut at the node in `nodes`, which lies `shares` of the way along it."""

    pieces: np.ndarray
    shares: np.ndarray
    nodes: np.ndarray


def join(
    xy: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    levels: np.ndarray,
    scale: np.ndarray,
    options: JoiningOptions,
) -> Pieces:
    """Cut lines into pieces that share a node wherever they meet.

    `owners` and `levels` are given for each vertex, `starts` are the vertices that begin a piece, and `scale` turns
    coordinates into metres.
    """
    # 1. Vertices in the same spot become one node.
    is_end = _line_ends(len(xy), starts)
    nodes = _common_vertices(xy, is_end, levels).astype(np.int64)
    starts = starts[nodes[starts] != nodes[starts + 1]]
    ends_line = np.bincount(nodes[is_end], minlength=len(xy)) > 0
    drawing = Drawing(xy * scale, nodes[starts], nodes[starts + 1], levels[starts], ends_line)

    # 2. Find where else the pieces meet.
    reach = max(options.tolerance, EXACT_METRES)
    pairs = contacts.find_pairs(drawing, reach)
    touches = contacts.find_touches(drawing, pairs, reach, any_vertex=options.join_crossings)
    crossings = contacts.find_crossings(drawing, pairs)
    close = contacts.find_close_vertices(drawing, pairs, crossings, reach)
    crossings = _unjoined(crossings, drawing, pairs, touches, _merge(xy, *close))

    # 3. Cut each piece where a node touches its middle, and on request where another piece crosses it.
    inner = ~touches.at_end
    cuts = [Cuts(touches.pieces[inner], touches.shares[inner], touches.nodes[inner])]
    if options.join_crossings:
        xy, at_crossings = _add_crossing_nodes(xy, scale, drawing, pairs, crossings)
        cuts += at_crossings
    tails, heads, parents = _split(drawing, cuts)

    # 4. Merge the nodes that touch each other, and drop the pieces that this leaves with no length.
    nearer_ends = np.where(touches.shares < 0.5, drawing.tails[touches.pieces], drawing.heads[touches.pieces])
    merged = _merge(xy, np.append(touches.nodes[~inner], close[0]), np.append(nearer_ends[~inner], close[1]))
    real = merged[tails] != merged[heads]
    return Pieces(
        xy,
        tails=merged[tails[real]],
        heads=merged[heads[real]],
        owners=owners[starts[parents[real]]],
        line_ends=merged[nodes[is_end]],
        crossings=0 if options.join_crossings else len(crossings.pairs),
        drawn_junctions=int((drawing.degrees > 2).sum()),
    )


def _line_ends(count: int, starts: np.ndarray) -> np.ndarray:
    """Whether each vertex is the first or last of its line: it begins a piece or finishes one, but not both."""
    begins, finishes = np.zeros((2, count), bool)
    begins[starts], finishes[starts + 1] = True, True
    return begins != finishes


def _common_vertices(xy: np.ndarray, is_end: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each vertex's node. Vertices in one spot are one node if they are on one level, with two additions."""
    spots = first_equal(*xy.T)
    if not levels.any():
        return spots
    nodes = first_equal(spots, levels)

    # The ends in a spot all join each other, as where a road becomes a bridge.
    ends = np.flatnonzero(is_end)
    an_end_in_spot = np.zeros(len(xy), np.int64)
    an_end_in_spot[spots[ends]] = ends

    # An end that would otherwise join nothing joins the lowest line that passes through its spot, as a ramp does.
    lone_ends = ends[(np.bincount(spots[ends])[spots[ends]] == 1) & (np.bincount(nodes)[nodes[ends]] == 1)]
    inner = np.flatnonzero(~is_end)
    highest_first = inner[np.argsort(-levels[inner], kind="stable")]
    lowest_in_spot = np.arange(len(xy))
    lowest_in_spot[spots[highest_first]] = highest_first  # of several in one spot, the last is kept

    joining = np.concatenate([ends, lone_ends])
    joined = np.concatenate([an_end_in_spot[spots[ends]], lowest_in_spot[spots[lone_ends]]])
    return _merge(xy, nodes[joining], nodes[joined])[nodes]


def _unjoined(crossings: Crossings, drawing: Drawing, pairs: Pairs, touches: Touches, merged: np.ndarray) -> Crossings:
    """The crossings that lie inside both pieces, and that no touch or merging of nodes joins already."""
    first, second = pairs.first[crossings.pairs], pairs.second[crossings.pairs]
    keep = (
        (drawing.from_nearer_end(first, crossings.first_shares) > EXACT_METRES)
        & (drawing.from_nearer_end(second, crossings.second_shares) > EXACT_METRES)
        & ~np.isin(crossings.pairs, touches.pairs)
        & ~contacts.share_a_node(merged[drawing.tails], merged[drawing.heads], first, second)
    )
    return Crossings(crossings.pairs[keep], crossings.first_shares[keep], crossings.second_shares[keep])


def _add_crossing_nodes(
    xy: np.ndarray, scale: np.ndarray, drawing: Drawing, pairs: Pairs, crossings: Crossings
) -> tuple[np.ndarray, list[Cuts]]:
    """The coordinates with a new node at each crossing, and the cuts that join both pieces to it."""
    first, second = pairs.first[crossings.pairs], pairs.second[crossings.pairs]
    tails, heads = xy[drawing.tails[first]], xy[drawing.heads[first]]
    spots = tails + (heads - tails) * crossings.first_shares[:, None]
    # Three lines can cross in one spot. The odd offset keeps round coordinates away from where rounding turns.
    cells = np.round(spots * scale / EXACT_METRES + 0.37)
    nodes = len(xy) + first_equal(*cells.T)
    cuts = [Cuts(first, crossings.first_shares, nodes), Cuts(second, crossings.second_shares, nodes)]
    return np.concatenate([xy, spots]), cuts


def _split(drawing: Drawing, cuts: list[Cuts]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Make the cuts. Returns the new pieces' tails and heads, and the piece that each came from."""
    pieces = np.concatenate([each.pieces for each in cuts])
    shares = np.concatenate([each.shares for each in cuts])
    nodes = np.concatenate([each.nodes for each in cuts])
    order = np.lexsort([nodes, shares, pieces])
    pieces, nodes = pieces[order], nodes[order]
    # Cutting a-b at m and n gives the tails a, m, n and the heads m, n, b.
    tails, heads = np.insert(drawing.tails, pieces + 1, nodes), np.insert(drawing.heads, pieces, nodes)
    return tails, heads, np.insert(np.arange(len(drawing.tails)), pieces, pieces)


def _merge(xy: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each node, the one that stands for it once each of `first` is joined to its `second`.

    That is the westmost of its group, which doesn't depend on the order of the layer's rows.
    """
    involved, pairs = np.unique(np.concatenate([first, second]), return_inverse=True)
    groups = connected(len(involved), *pairs.reshape(2, -1))
    from_west = np.lexsort([xy[involved, 1], xy[involved, 0]])
    westmost = involved[from_west[np.unique(groups[from_west], return_index=True)[1]]]
    merged = np.arange(len(xy))
    merged[involved] = westmost[groups]
    return merged
