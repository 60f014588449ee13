"""Decides where lines meet: at common vertices, where an end lies on a line, and on request where they cross."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..graphs.pieces import first_equal, near_pairs, project
from .networkoptions import JoiningOptions

EXACT_METRES = 0.002
"""Closer than this, two things were meant to coincide, and only rounding has parted them."""


@dataclass(frozen=True)
class Pieces:
    """Straight pieces between nodes. `xy` is indexed by node, and not every node is used."""

    xy: np.ndarray
    tails: np.ndarray
    heads: np.ndarray
    owners: np.ndarray
    line_ends: np.ndarray
    """The nodes at which lines were drawn to start or finish."""
    crossings: int
    """How often two pieces cross with no node there."""


def connected(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A group number for each of `count` things, the same for any joined through the pairs given."""
    pairs = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return sparse.csgraph.connected_components(pairs, directed=False)[1]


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
    begins, finishes = np.zeros((2, len(xy)), bool)
    begins[starts], finishes[starts + 1] = True, True
    is_end = begins != finishes
    nodes = _common_vertices(xy, is_end, levels).astype(np.int64)
    starts = starts[nodes[starts] != nodes[starts + 1]]
    tails, heads = nodes[starts], nodes[starts + 1]
    distinct = first_equal(np.minimum(tails, heads), np.maximum(tails, heads)) == np.arange(len(starts))
    degrees = np.bincount(np.concatenate([tails[distinct], heads[distinct]]), minlength=len(xy))
    ends_here = np.bincount(nodes[is_end], minlength=len(xy)) > 0

    plane, reach = xy * scale, max(options.tolerance, EXACT_METRES)
    first, second = near_pairs(plane[tails], plane[heads], reach)
    one_level = levels[starts[first]] == levels[starts[second]]
    ways = plane[heads] - plane[tails]
    lengths = np.hypot(*ways.T)
    turn = _cross(ways[first], ways[second])
    parallel = np.abs(turn) < 1e-3 * lengths[first] * lengths[second]
    # Most pairs just follow each other along a street, and have nothing more to settle.
    adjoin = np.any([a[first] == b[second] for a in (tails, heads) for b in (tails, heads)], axis=0)
    loose = (degrees[tails] == 1) | (degrees[heads] == 1)
    keep = ~adjoin | parallel | loose[first] | loose[second]
    first, second, one_level, turn, parallel, adjoin = (
        values[keep] for values in (first, second, one_level, turn, parallel, adjoin)
    )

    guests = np.concatenate([tails[first], heads[first], tails[second], heads[second]])
    hosts = np.concatenate([second, second, first, first])
    shares, gaps = project(plane[guests], plane[tails[hosts]], plane[heads[hosts]])
    dangling = (degrees[guests] == 1) & (gaps <= reach) & ~np.tile(adjoin, 4)
    exact = (gaps <= EXACT_METRES) & np.tile(one_level, 4)
    at_vertex = np.minimum(shares, 1 - shares) * lengths[hosts] <= EXACT_METRES
    exact &= ends_here[guests] | np.tile(parallel, 4) | at_vertex | options.join_crossings
    foreign = (guests != tails[hosts]) & (guests != heads[hosts])
    touches = np.flatnonzero((dangling | exact) & foreign)
    touches = touches[_nearest_only(guests[touches], gaps[touches], exact[touches])]
    guests, hosts, shares = guests[touches], hosts[touches], shares[touches]
    snaps = np.minimum(shares, 1 - shares) * lengths[hosts] <= np.where(exact[touches], EXACT_METRES, reach)
    snapped = guests[snaps], np.where(shares < 0.5, tails[hosts], heads[hosts])[snaps]
    guests, hosts, shares = guests[~snaps], hosts[~snaps], shares[~snaps]

    between = plane[tails[second]] - plane[tails[first]]
    with np.errstate(divide="ignore", invalid="ignore"):
        along = np.array([_cross(between, ways[second]), _cross(between, ways[first])]) / turn
        crosses = (np.minimum(along, 1 - along) * lengths[[first, second]] > EXACT_METRES).all(axis=0)
    crosses &= one_level & ~parallel & ~adjoin
    crosses[touches % max(len(first), 1)] = False
    if options.join_crossings:
        first, second, along = first[crosses], second[crosses], along[:, crosses]
        spots = xy[tails[first]] + (xy[heads[first]] - xy[tails[first]]) * along[0, :, None]
        rounded = np.round(spots * scale / EXACT_METRES + 0.37)  # three lines, or a duplicate, can cross at one spot
        guests = np.concatenate([guests, np.tile(len(xy) + first_equal(*rounded.T), 2)])
        hosts, shares = np.concatenate([hosts, first, second]), np.concatenate([shares, *along])
        xy, crosses = np.concatenate([xy, spots]), crosses[:0]

    tails, heads, parents = _split(tails, heads, hosts, shares, guests)
    merged = _merge(xy, *snapped)
    tails, heads = merged[tails], merged[heads]
    real = tails != heads
    return Pieces(
        xy, tails[real], heads[real], owners[starts[parents[real]]], merged[nodes[is_end]], int(crosses.sum())
    )


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]


def _common_vertices(xy: np.ndarray, is_end: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Each vertex's node, named by one of its vertices.

    Vertices in one spot are one node if they are on one level. Ends always join each other; and an end alone in
    its spot joins the line that passes through, whatever the levels, as a ramp does.
    """
    spots = first_equal(*xy.T)
    if not levels.any():
        return spots
    nodes = first_equal(spots, levels)
    ends = np.flatnonzero(is_end)
    some_end = np.zeros(len(xy), np.int64)
    some_end[spots[ends]] = ends
    alone = (np.bincount(spots[ends], minlength=len(xy))[spots] == 1) & is_end & (np.bincount(nodes)[nodes] == 1)
    inner = np.flatnonzero(~is_end)
    passing = np.arange(len(xy))
    lowest_last = inner[np.argsort(-levels[inner], kind="stable")]
    passing[spots[lowest_last]] = lowest_last
    first = np.concatenate([nodes[ends], nodes[alone]])
    second = np.concatenate([nodes[some_end[spots[ends]]], nodes[passing[spots[alone]]]])
    return _merge(xy, first, second)[nodes]


def _nearest_only(guests: np.ndarray, gaps: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """Keeps every exact contact, and of a loose end's other contacts the nearest."""
    nearest = np.full(guests.max(initial=0) + 1, np.inf)
    np.minimum.at(nearest, guests, gaps)
    return exact | (gaps <= nearest[guests] + EXACT_METRES)


def _merge(xy: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A map from each node to the one that stands for it once the pairs are joined: the westmost of its group."""
    merged = np.arange(len(xy))
    involved, pairs = np.unique(np.concatenate([first, second]), return_inverse=True)
    groups = connected(len(involved), *pairs.reshape(2, -1))
    order = np.lexsort(xy[involved].T[::-1])[::-1]
    leaders = np.zeros(len(involved), np.int64)
    leaders[groups[order]] = involved[order]
    merged[involved] = leaders[groups]
    return merged


def _split(
    tails: np.ndarray, heads: np.ndarray, hosts: np.ndarray, shares: np.ndarray, guests: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cut each host piece at its guest nodes. Returns the new tails and heads, and the piece that each came from."""
    order = np.lexsort([guests, shares, hosts])
    hosts, guests = hosts[order], guests[order]
    parents = np.insert(np.arange(len(tails)), hosts, hosts)
    return np.insert(tails, hosts + 1, guests), np.insert(heads, hosts, guests), parents
