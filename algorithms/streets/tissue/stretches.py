"""Streets cut into short stretches, and the junctions and blocks that they form.

The measures are meant to depend on the place and not on how it was drawn. The two sides of a dual carriageway count
as one street, a roundabout counts as one junction, and nothing depends on a line's vertices or on which way is north.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...graphs.pieces import connected, first_equal
from ...tables.data import Columns
from ..network import StreetNetwork

STRETCH_METRES = 60
JUNCTION_METRES = (14, 22, 30)
"""Junctions that a street this short joins are one. The counts are averaged, so that no single metre decides."""
STUB_METRES = 22
"""A street shorter than this counts only in part."""
BLOCK_AREAS = (1_500, 400_000)
"""Square metres. Smaller and larger blocks look the same as these."""


def equal_parts(lengths: np.ndarray, longest: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cuts each of `lengths` into equal parts. For each part: its whole, the parts before it, and the whole's count."""
    counts = np.maximum(np.ceil(lengths / longest - 0.013), 1).astype(np.int64)  # so round lengths aren't on a border
    wholes = np.repeat(np.arange(len(counts)), counts)
    return wholes, np.arange(len(wholes)) - (np.cumsum(counts) - counts)[wholes], counts[wholes]


def on_stretches(network: StreetNetwork, vertices: np.ndarray, share: float) -> np.ndarray:
    """The point that lies `share` of the way along each stretch. `vertices` are `network.course` in any coordinates."""
    firsts, lasts = network.bounds[:-1], network.bounds[1:] - 1
    steps = np.linalg.norm(np.diff(vertices, axis=0), axis=1)
    steps[lasts[:-1]] = 1  # from one segment's end to the next one's start
    along = np.concatenate([[0], np.cumsum(steps)])
    segments, before, parts = equal_parts(network.lengths, STRETCH_METRES)
    wanted = along[firsts][segments] + (along[lasts] - along[firsts])[segments] * (before + share) / parts
    return np.column_stack([np.interp(wanted, along, axis) for axis in vertices.T])


@dataclass(frozen=True)
class Stretches:
    """A network's segments, each cut into equal, straight stretches.

    `ends` and `bearings` have a row for each segment: its two junctions, and the directions in which it leaves them.
    Each stretch is part of one of the `segments`, and runs from its entry in `tails` to that in `heads`, on the plane.
    """

    ends: np.ndarray
    bearings: np.ndarray
    segments: np.ndarray
    tails: np.ndarray
    heads: np.ndarray

    @classmethod
    def of(cls, network: StreetNetwork) -> Stretches:
        course, firsts, lasts = network.plane.of(network.course), network.bounds[:-1], network.bounds[1:] - 1
        leaving = [course[firsts + 1] - course[firsts], course[lasts - 1] - course[lasts]]
        bearings = np.column_stack([np.arctan2(*way.T) for way in leaving])
        segments = equal_parts(network.lengths, STRETCH_METRES)[0]
        return cls(network.ends, bearings, segments, on_stretches(network, course, 0), on_stretches(network, course, 1))

    def only(self, kept: np.ndarray) -> Stretches:
        """The stretches of the segments for which `kept` is true."""
        rows, numbers = kept[self.segments], np.cumsum(kept) - 1
        segments = numbers[self.segments[rows]]
        return Stretches(self.ends[kept], self.bearings[kept], segments, self.tails[rows], self.heads[rows])

    @cached_property
    def middles(self) -> np.ndarray:
        return (self.tails + self.heads) / 2

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.maximum(np.hypot(*(self.heads - self.tails).T), 0.01)

    @cached_property
    def directions(self) -> np.ndarray:
        """Unit vectors, as complex numbers."""
        return (self.heads - self.tails) @ [1, 1j] / self.lengths

    @cached_property
    def segment_lengths(self) -> np.ndarray:
        return np.bincount(self.segments, self.lengths)


def through_streets(ends: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Those of the segments `among` that aren't in a cul-de-sac, which may branch a few times."""
    for _ in range(4):
        among = among & (np.bincount(ends[among].ravel(), minlength=ends.max() + 1)[ends] > 1).all(axis=1)
    return among


def junction_measures(stretches: Stretches, shares: np.ndarray) -> Columns:
    """The junctions of each kind for each 100 m of a stretch, and whether it is in a cul-de-sac.

    `shares` says how much of a street each stretch is. A junction is divided among the stretches that meet there.
    """
    lengths, lasts = stretches.segment_lengths, np.cumsum(np.bincount(stretches.segments)) - 1
    at_ends = np.column_stack([np.append(0, lasts[:-1] + 1), lasts])
    joining = (np.bincount(stretches.ends.ravel())[stretches.ends] > 2).all(axis=1)
    weights = np.minimum(lengths / STUB_METRES, 1)[:, None] * shares[at_ends]
    turned, counted = (stretches.directions**4)[at_ends], np.zeros((4, *at_ends.shape))
    for metres in JUNCTION_METRES:
        ends = connected(stretches.ends.max() + 1, *stretches.ends[joining & (lengths <= metres)].T)[stretches.ends]
        between = ends[:, :1] != ends[:, 1:]
        lines, streets, east, north = (
            np.bincount(ends.ravel(), (between * factor * part).ravel())
            for factor, part in ((1, np.ones(2)), (weights, 1), (weights, turned.real), (weights, turned.imag))
        )
        junctions, divisor = np.clip(streets - 2, 0, 1), np.maximum(streets, 1e-9)
        square = junctions * (east**2 + north**2) / divisor**2
        for total, counts in zip(counted, (junctions, np.clip(streets - 3, 0, 1), square, (lines == 1) * streets)):
            total += (counts / divisor)[ends] * weights * between
    each = 100 / len(JUNCTION_METRES) / (stretches.lengths * shares)
    names = ("junctions", "crossroads", "right_angles", "dead_ends")
    found = {name: each * np.bincount(at_ends.ravel(), part.ravel(), len(each)) for name, part in zip(names, counted)}
    return found | {"cul_de_sacs": (between[:, 0] & ~through_streets(ends, between[:, 0]))[stretches.segments]}


def curvature(stretches: Stretches) -> np.ndarray:
    """How much each stretch's street bends between junctions: 0 if it is straight, and 1 for 30° or more a stretch."""
    directions, same = stretches.directions, np.diff(stretches.segments) == 0
    turns = same * np.clip((np.abs(np.angle(directions[1:] * directions[:-1].conj(), deg=True)) - 5) / 25, 0, 1)
    return (np.append(turns, 0) + np.append(0, turns)) / 2


@dataclass(frozen=True)
class Blocks:
    """The rings that streets form. `sides` has the two beside each segment. Open ground has an infinite area."""

    sides: np.ndarray
    areas: np.ndarray
    widths: np.ndarray
    """Twice the area over the perimeter, which is the width of a long, thin block."""
    squareness: np.ndarray
    """1 if a block's sides are all parallel or at right angles."""

    @classmethod
    def of(cls, stretches: Stretches) -> Blocks:
        # Side 2s runs along segment s, and side 2s + 1 back. A block is the ring made by always turning one way.
        junctions = stretches.ends.ravel()
        order = np.lexsort([stretches.bearings.ravel(), junctions])
        following, firsts = np.roll(order, -1), np.flatnonzero(np.diff(junctions[order], prepend=-1))
        following[np.roll(firsts, -1) - 1] = order[firsts]
        sides = connected(len(order), order ^ 1, following).reshape(-1, 2)
        blocks = sides[stretches.segments]

        def total(values: np.ndarray) -> list[np.ndarray]:
            """Each block's sums over the stretches that it follows forwards, and over those that it follows back."""
            return [np.bincount(side, values, sides.max() + 1) for side in blocks.T]

        x, rise = stretches.middles[:, 0], (stretches.heads - stretches.tails)[:, 1]
        areas, perimeters = np.subtract(*total(x * rise)), np.add(*total(stretches.lengths))
        areas[areas < 0.1] = np.inf  # the ring round the outside runs the other way
        turned = stretches.lengths * stretches.directions**4
        squareness = np.hypot(np.add(*total(turned.real)), np.add(*total(turned.imag))) / perimeters
        return cls(sides, areas, 2 * areas / perimeters, squareness)


def block_measures(stretches: Stretches) -> Columns:
    """The size and shape of the blocks on the two sides of each stretch. A central reservation isn't a block."""
    blocks = Blocks.of(stretches)
    logs = np.log(np.clip(blocks.areas, *BLOCK_AREAS))
    enclosed = np.clip((np.log(BLOCK_AREAS[1]) - logs) / 2, 0, 1)
    measures = {"block_area": logs, "enclosure": enclosed, "square_blocks": enclosed * blocks.squareness**2}
    weights = np.clip((blocks.widths - 10) / 8, 0.01, 1)[blocks.sides]
    return {
        name: np.average(values[blocks.sides], axis=1, weights=weights)[stretches.segments]
        for name, values in measures.items()
    }


def redrawn(stretches: Stretches, rng: np.random.Generator) -> Stretches:
    """The same streets as another mapper might draw them: a little displaced, with one line round each sliver."""
    blocks, ends = Blocks.of(stretches), stretches.ends
    narrow = blocks.widths < rng.uniform(15, 60, len(blocks.widths))
    longest = np.zeros(len(narrow))
    np.maximum.at(longest, blocks.sides, stretches.segment_lengths[:, None])
    dropped = (narrow[blocks.sides] & (longest[blocks.sides] == stretches.segment_lengths[:, None])).any(axis=1)
    through = through_streets(ends, np.ones(len(ends), bool))
    kept = ~through | through_streets(ends, through & ~dropped)
    fewer = stretches.only(kept) if kept.any() else stretches
    points = np.concatenate([fewer.tails, fewer.heads]).round(2)
    tails, heads = np.split(rng.normal(0, 0.7, points.shape)[first_equal(*points.T)], 2)
    return Stretches(fewer.ends, fewer.bearings, fewer.segments, fewer.tails + tails, fewer.heads + heads)
