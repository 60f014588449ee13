"""Ego-graphs: for each junction, all the junctions within a distance by street, and every segment between them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numba
import numpy as np

from ..graphs.graph import ranges
from ..runtime.feedback import InputError
from ..runtime.limits import require_memory
from ..runtime.threads import in_parallel
from .network import Routes

MOST_MEMBERS = 2 * 10**9
"""The most junctions that all of a layer's ego-graphs may hold between them: about half an hour's work."""


@dataclass(frozen=True)
class Egos:
    """Ego-graphs laid end to end.

    `junctions` lists each one's members, its own junction first, and `sizes` says how many. `links` counts its
    segments. Those are listed once each, in `segments`, and `pairs` holds their ends' places within the ego-graph.
    """

    sizes: np.ndarray
    junctions: np.ndarray
    links: np.ndarray
    segments: np.ndarray
    pairs: np.ndarray

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def firsts(self) -> np.ndarray:
        """Where each ego-graph starts in `junctions`."""
        return np.cumsum(self.sizes) - self.sizes

    @property
    def centres(self) -> np.ndarray:
        return self.junctions[self.firsts]

    @property
    def ends(self) -> np.ndarray:
        """`pairs`, as places in `junctions`."""
        return self.pairs + np.repeat(self.firsts, self.links)[:, None]

    def take(self, which: np.ndarray) -> Egos:
        members = ranges(self.firsts[which], self.sizes[which])
        links = ranges((np.cumsum(self.links) - self.links)[which], self.links[which])
        return Egos(
            self.sizes[which], self.junctions[members], self.links[which], self.segments[links], self.pairs[links]
        )

    def split(self, members: int) -> list[Egos]:
        """Runs of ego-graphs with about so many members each."""
        cuts = np.flatnonzero(np.diff(self.firsts // members)) + 1
        by_member, by_link = self.firsts[cuts], np.cumsum(self.links)[cuts - 1]
        sizes, links = np.split(self.sizes, cuts), np.split(self.links, cuts)
        segments, pairs = np.split(self.segments, by_link), np.split(self.pairs, by_link)
        return list(map(Egos, sizes, np.split(self.junctions, by_member), links, segments, pairs))

    @classmethod
    def joined(cls, parts: Sequence[Egos]) -> Egos:
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in cls.__dataclass_fields__))


@numba.njit(cache=True, nogil=True, inline="always")
def push(keys: np.ndarray, items: np.ndarray, size: int, key: float, item: int) -> None:
    """Add to a binary heap of `size` entries."""
    while size and keys[(size - 1) // 2] > key:
        keys[size], items[size] = keys[(size - 1) // 2], items[(size - 1) // 2]
        size = (size - 1) // 2
    keys[size], items[size] = key, item


@numba.njit(cache=True, nogil=True, inline="always")
def pop(keys: np.ndarray, items: np.ndarray, size: int) -> None:
    """Drop the first entry of a binary heap, leaving `size`."""
    key, item, slot, child = keys[size], items[size], 0, 1
    while child < size:
        child += child + 1 < size and keys[child + 1] < keys[child]
        if keys[child] >= key:
            break
        keys[slot], items[slot] = keys[child], items[child]
        slot, child = child, 2 * child + 1
    keys[slot], items[slot] = key, item


@numba.njit(cache=True, nogil=True)
def _search(
    starts: np.ndarray,
    targets: np.ndarray,
    through: np.ndarray,
    lengths: np.ndarray,
    centres: np.ndarray,
    radius: float,
    counts: np.ndarray,
    junctions: np.ndarray,
    links: np.ndarray,
) -> int:
    """Bounded Dijkstra from each centre in turn. Returns how many were done before the buffers filled."""
    reached, place = np.full(len(starts), np.inf), np.full(len(starts), -1)
    keys, items = np.empty(len(targets) + 1), np.empty(len(targets) + 1, np.int32)
    members, pairs = 0, 0
    for ego in range(len(centres)):
        first, first_pair, size = members, pairs, 1
        keys[0], items[0], reached[centres[ego]] = 0.0, centres[ego], 0.0
        while size:
            distance, junction = keys[0], items[0]
            size -= 1
            pop(keys, items, size)
            if place[junction] >= 0:
                continue
            if members == len(junctions) or pairs + starts[junction + 1] - starts[junction] > len(links):
                return ego
            place[junction], junctions[members] = members - first, junction
            members += 1
            for slot in range(starts[junction], starts[junction + 1]):
                other, segment = targets[slot], through[slot]
                if place[other] >= 0:
                    if slot == starts[junction] or through[slot - 1] != segment:  # a loop is two exits in a row
                        links[pairs, 0], links[pairs, 1], links[pairs, 2] = segment, place[other], place[junction]
                        pairs += 1
                elif distance + lengths[segment] < min(reached[other], radius):
                    reached[other] = distance + lengths[segment]
                    push(keys, items, size, reached[other], other)
                    size += 1
        for member in range(first, members):
            reached[junctions[member]], place[junctions[member]] = np.inf, -1
        counts[ego, 0], counts[ego, 1] = members - first, pairs - first_pair
    return len(centres)


def _batches(network: Routes, centres: np.ndarray, radius: float, room: int) -> Iterator[Egos]:
    """The ego-graphs of `centres`, in order, about `room` members at a time."""
    while len(centres):
        counts = np.empty((min(len(centres), room), 2), np.int64)
        junctions, links = np.empty(room, np.int32), np.empty((2 * room, 3), np.int32)
        asked = centres[: len(counts)].astype(np.int64)
        done = _search(*network.exits, network.lengths, asked, radius + 1e-6, counts, junctions, links)
        if not done:
            room *= 2
            continue
        members, pairs = counts[:done].sum(axis=0)
        yield Egos(counts[:done, 0], junctions[:members], counts[:done, 1], links[:pairs, 0], links[:pairs, 1:])
        centres = centres[done:]


def ego_graphs(network: Routes, centres: np.ndarray, radius: float) -> Egos:
    """The ego-graphs of `centres`, which mustn't be empty, all at once."""
    shares = np.array_split(centres, min(len(centres) // 500 + 1, 8))
    parts = in_parallel(lambda share: list(_batches(network, share, radius, 2**18)), shares)
    return Egos.joined([batch for part in parts for batch in part])


def mean_size(network: Routes, centres: np.ndarray, radius: float) -> float:
    """The junctions in an average ego-graph, from a sample that shrinks where they are large."""
    sizes: list[int] = []
    for batch in _batches(network, np.random.default_rng(0).permutation(centres)[:200], radius, 2**18):
        sizes += batch.sizes.tolist()
        if sum(sizes) > 10**6:
            break
    return float(np.mean(sizes))


def check_radius(members: float, radius: float, bytes_each: float = 0) -> None:
    """Refuse a radius whose ego-graphs, with `members` junctions in all, would take too long or not fit."""
    what, remedy = (
        f"Ego-graphs of {radius:,.0f} m, with about {members:,.0f} junctions in all,",
        "Use a smaller RADIUS.",
    )
    if members > MOST_MEMBERS:
        raise InputError(f"{what} pass the limit of {MOST_MEMBERS:,}. {remedy}")
    require_memory(members * bytes_each, what, remedy)


def in_blocks(network: Routes, centres: np.ndarray, radius: float) -> Iterator[tuple[slice, Egos]]:
    """The ego-graphs of `centres` a block at a time, so that memory doesn't grow with the city."""
    size = mean_size(network, centres, radius)
    check_radius(size * len(centres), radius)
    step = max(int(2**21 / size), 1)
    for start in range(0, len(centres), step):
        yield slice(start, start + step), ego_graphs(network, centres[start : start + step], radius)
