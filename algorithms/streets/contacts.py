"""Finds where the straight pieces of a street drawing touch or cross each other. `noding` then joins them there."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..graphs.boxes import near_pairs
from ..graphs.pieces import connected, first_equal, project
from ..runtime.threads import in_parallel

EXACT_METRES = 0.002
"""Closer than this, two things were meant to coincide, and only rounding has parted them."""
DIGITISING_METRES = 0.05
"""No bridge or parallel street has a vertex this close to another street's, except by rare chance."""
PARALLEL_SINE = 1e-3
BLOCK_PAIRS = 2**14


@dataclass(frozen=True)
class Drawing:
    """Straight pieces as they were drawn. Piece p runs from the node `tails[p]` to the node `heads[p]`."""

    plane: np.ndarray
    """Each node's coordinates, in metres."""
    tails: np.ndarray
    heads: np.ndarray
    levels: np.ndarray
    """Each piece's level."""
    ends_line: np.ndarray
    """Whether a line starts or finishes at each node."""

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.plane[self.heads] - self.plane[self.tails]

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.hypot(*self.vectors.T)

    @cached_property
    def degrees(self) -> np.ndarray:
        """How many pieces meet at each node. A piece that is drawn twice counts once."""
        originals = first_equal(np.minimum(self.tails, self.heads), np.maximum(self.tails, self.heads))
        distinct = originals == np.arange(len(originals))
        return np.bincount(np.concatenate([self.tails[distinct], self.heads[distinct]]), minlength=len(self.plane))

    def from_nearer_end(self, pieces: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """How far inside its piece each spot lies, in metres. A share of 0 is the tail, and 1 is the head."""
        return np.minimum(shares, 1 - shares) * self.lengths[pieces]


@dataclass(frozen=True)
class Pairs:
    """Pairs of pieces that may meet, and what is known of each pair."""

    first: np.ndarray
    second: np.ndarray
    same_level: np.ndarray
    parallel: np.ndarray
    adjoining: np.ndarray
    """Whether the two already share a node."""


@dataclass(frozen=True)
class Touches:
    """Nodes that lie on a piece, or near enough: each `shares` of the way along it."""

    nodes: np.ndarray
    pieces: np.ndarray
    shares: np.ndarray
    at_end: np.ndarray
    """Whether the node is so near an end of the piece that it joins that end, and doesn't cut the piece."""
    pairs: np.ndarray
    """The pair in which each was found."""


@dataclass(frozen=True)
class Crossings:
    """The pairs whose pieces meet, and how far along the first and the second piece they do."""

    pairs: np.ndarray
    first_shares: np.ndarray
    second_shares: np.ndarray


def _in_blocks(work: Callable[[slice], tuple[np.ndarray, ...]], count: int) -> list[np.ndarray]:
    """The arrays that `work` gives for each block of so many pairs, end to end."""
    blocks = [slice(start, start + BLOCK_PAIRS) for start in range(0, max(count, 1), BLOCK_PAIRS)]
    return [np.concatenate(parts) for parts in zip(*in_parallel(work, blocks))]


def _cross_product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]


def share_a_node(tails: np.ndarray, heads: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.any([one[first] == other[second] for one in (tails, heads) for other in (tails, heads)], axis=0)


def find_pairs(drawing: Drawing, reach: float) -> Pairs:
    """The pairs of pieces whose bounding boxes come within `reach`, less those that just follow each other."""
    tails, heads = drawing.tails, drawing.heads
    near = near_pairs(drawing.plane[tails], drawing.plane[heads], reach)
    # Pieces that share a node can meet again only if they overlap, or if one has a loose end.
    loose, vectors, lengths = (
        (drawing.degrees[tails] == 1) | (drawing.degrees[heads] == 1),
        drawing.vectors,
        drawing.lengths,
    )

    def sift(block: slice) -> tuple[np.ndarray, ...]:
        first, second = (side[block] for side in near)
        turn = _cross_product(vectors.take(first, axis=0), vectors.take(second, axis=0))
        parallel = np.abs(turn) < PARALLEL_SINE * lengths[first] * lengths[second]
        adjoining = share_a_node(tails, heads, first, second)
        keep = ~adjoining | parallel | loose[first] | loose[second]
        return first[keep], second[keep], parallel[keep], adjoining[keep]

    first, second, parallel, adjoining = _in_blocks(sift, len(near[0]))
    return Pairs(first, second, drawing.levels[first] == drawing.levels[second], parallel, adjoining)


def find_touches(drawing: Drawing, pairs: Pairs, reach: float, *, any_vertex: bool) -> Touches:
    """The nodes that should join another piece. There are two kinds.

    A loose end joins the nearest piece within `reach`, on any level. Any node that lies exactly on a piece of its own
    level joins it if a line ends there, if the two lines overlap, or if the piece has a node there too. Otherwise it
    is just a vertex of a bridge, and joins only with `any_vertex`.
    """
    tails, heads, plane = drawing.tails, drawing.heads, drawing.plane

    def within_reach(block: slice) -> tuple[np.ndarray, ...]:
        # Each pair is tested four times: both nodes of each piece, against the other piece.
        first, second = pairs.first[block], pairs.second[block]
        nodes = np.concatenate([tails[first], heads[first], tails[second], heads[second]])
        pieces = np.concatenate([second, second, first, first])
        ends = tails[pieces], heads[pieces]
        shares, gaps = project(*(plane.take(each, axis=0) for each in (nodes, *ends)))
        near = np.flatnonzero((gaps <= reach) & (nodes != ends[0]) & (nodes != ends[1]))
        return nodes[near], pieces[near], shares[near], gaps[near], block.start + near % max(len(first), 1)

    nodes, pieces, shares, gaps, pair = _in_blocks(within_reach, len(pairs.first))
    inset = drawing.from_nearer_end(pieces, shares)
    meant = drawing.ends_line[nodes] | pairs.parallel[pair] | (inset <= EXACT_METRES) | any_vertex
    exact = (gaps <= EXACT_METRES) & pairs.same_level[pair] & meant
    loose = (drawing.degrees[nodes] == 1) & ~pairs.adjoining[pair]
    least_gap = np.full(len(plane), np.inf)
    np.minimum.at(least_gap, nodes[exact | loose], gaps[exact | loose])
    joins = exact | (loose & (gaps <= least_gap[nodes] + EXACT_METRES))
    at_end = inset <= np.where(exact, EXACT_METRES, reach)
    return Touches(nodes[joins], pieces[joins], shares[joins], at_end[joins], pair[joins])


def find_crossings(drawing: Drawing, pairs: Pairs) -> Crossings:
    """Where pieces of one level that share no node meet, whether inside both or at the very end of one."""
    candidates = np.flatnonzero(pairs.same_level & ~pairs.parallel & ~pairs.adjoining)
    first, second = pairs.first[candidates], pairs.second[candidates]
    between = drawing.plane[drawing.tails[second]] - drawing.plane[drawing.tails[first]]
    turn = _cross_product(drawing.vectors[first], drawing.vectors[second])
    first_shares = _cross_product(between, drawing.vectors[second]) / turn
    second_shares = _cross_product(between, drawing.vectors[first]) / turn
    insets = np.minimum(drawing.from_nearer_end(first, first_shares), drawing.from_nearer_end(second, second_shares))
    meet = insets >= -EXACT_METRES
    return Crossings(candidates[meet], first_shares[meet], second_shares[meet])


def find_close_vertices(
    drawing: Drawing, pairs: Pairs, crossings: Crossings, reach: float
) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of nodes that were meant to be one, although neither is a loose end.

    They are on one level and within `reach`. Unless they are very close indeed, their lines must also cross there,
    so that a generous tolerance doesn't join the two sides of a dual carriageway.
    """
    tails, heads = drawing.tails, drawing.heads
    candidates = np.flatnonzero(pairs.same_level & ~pairs.adjoining)
    first, second = pairs.first[candidates], pairs.second[candidates]
    ones = np.concatenate([tails[first], tails[first], heads[first], heads[first]])
    others = np.concatenate([tails[second], heads[second], tails[second], heads[second]])
    gaps = np.hypot(*(drawing.plane[ones] - drawing.plane[others]).T)
    limits = np.where(np.isin(candidates, crossings.pairs), reach, min(reach, DIGITISING_METRES))
    close = np.flatnonzero(gaps <= np.tile(limits, 4))
    ones, others = ones[close], others[close]
    # The vertices of a finely drawn curve are close to each other too, and must stay apart.
    tiny = drawing.lengths <= DIGITISING_METRES
    curves = connected(len(drawing.plane), tails[tiny], heads[tiny])
    keep = (drawing.degrees[ones] > 1) & (drawing.degrees[others] > 1) & (curves[ones] != curves[others])
    return ones[keep], others[keep]
