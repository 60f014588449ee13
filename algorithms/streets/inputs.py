"""What the encoder is told of each junction and each segment. Nothing here depends on which way is north."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from .network import StreetNetwork
from .options import EncoderOptions

LEAVING_METRES = 15
"""A street's direction at a junction is taken over this much of it, so that a small kink there doesn't decide."""
ANGLE_INPUTS = 2


@dataclass(frozen=True)
class Inputs:
    """Values from 0 to 1. A junction's start with its street count, and a segment's with its length."""

    junctions: np.ndarray
    segments: np.ndarray

    @classmethod
    def of(cls, network: StreetNetwork, options: EncoderOptions, line_values: Iterable[np.ndarray] = ()) -> Inputs:
        junctions = [_scaled(network.streets, options.fewest_streets, options.most_streets)]
        segments = [_scaled(network.lengths, options.shortest, options.longest)]
        if options.angles:
            junctions += [sharpest_angles(network) / np.pi, squareness(network)]
        if options.circuity:
            segments.append(_scaled(network.straight_lengths / network.lengths, 1, 0))
        columns = np.column_stack(junctions), np.column_stack([*segments, *line_values])
        return cls(*(part.astype(np.float32) for part in columns))


def _scaled(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.clip((values - low) / (high - low), 0, 1)


def _bearings(network: StreetNetwork, toward: np.ndarray) -> np.ndarray:
    """From the junction at each end of each segment to the matching position of `toward`, in radians."""
    here = network.positions[network.ends.ravel()]
    return np.arctan2(*network.ground.east_and_north(here, toward - here).T)


def sharpest_angles(network: StreetNetwork) -> np.ndarray:
    """The least angle between two streets as they leave each junction, in radians. At a dead end it is pi."""
    course = network.ground.positions(network.course)
    steps = np.linalg.norm(np.diff(course, axis=0), axis=1)
    steps[network.bounds[1:-1] - 1] = 1  # from one segment's end to the next one's start
    along = np.concatenate([[0], np.cumsum(steps)])
    reach = np.minimum(network.lengths / 2, LEAVING_METRES)
    spots = np.column_stack([along[network.bounds[:-1]] + reach, along[network.bounds[1:] - 1] - reach]).ravel()
    bearings = _bearings(network, np.column_stack([np.interp(spots, along, axis) for axis in course.T]))
    bearings, starts = bearings[np.lexsort([bearings, network.ends.ravel()])], network.exits[0]
    gaps = np.diff(bearings, append=0)
    gaps[starts[1:] - 1] = bearings[starts[:-1]] + 2 * np.pi - bearings[starts[1:] - 1]
    return np.minimum(np.minimum.reduceat(gaps, starts[:-1]), np.pi)


def squareness(network: StreetNetwork) -> np.ndarray:
    """1 where the directions to the next junctions are in line or at right angles; a half where they stray by 6°."""
    junctions, apart = network.ends.ravel(), np.repeat(network.ends[:, 0] != network.ends[:, 1], 2)
    turned = 4 * _bearings(network, network.positions[network.ends[:, ::-1].ravel()])
    sums = (np.bincount(junctions, part(turned) * apart, len(network)) for part in (np.sin, np.cos))
    return (np.hypot(*sums) / network.streets) ** 8
