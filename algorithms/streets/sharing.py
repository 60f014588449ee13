"""Embeds many ego-graphs exactly, doing only once the work that they have in common.

A layer's value for a junction depends only on the last layer's values for it and for its neighbours within the
ego-graph. Ego-graphs near each other agree on those everywhere but at their rims, so each layer is run on the
distinct cases alone.
"""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
import torch

from ..graphs.pieces import first_equal
from ..learning.device import tensor
from ..runtime.threads import in_parallel
from .egos import Egos
from .encoder import Batch, Encoder, Round
from .inputs import Inputs

BATCH_VALUES = 2**21
"""Members by width in a batch: on a CPU, its distinct cases about fill the cache."""


@numba.njit(cache=True, nogil=True)
def _signatures(cases: np.ndarray, ends: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """For each member, a 64-bit hash of the set of its segments, each with the case at its far end."""
    found = np.zeros(len(cases), np.uint64)
    for link in range(len(ends)):
        for side in range(2):
            mixed = np.uint64((np.int64(segments[link]) + 1) << 32 | cases[ends[link, 1 - side]])
            for factor in (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)):
                mixed = (mixed ^ mixed >> np.uint64(30)) * factor
            found[ends[link, side]] += mixed ^ mixed >> np.uint64(31)
    return found


@numba.njit(cache=True, nogil=True)
def _number(firsts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From each member's first equal: each member's case, counting from 0, and each case's first member."""
    cases, leaders, count = np.empty(len(firsts), np.int32), np.empty(len(firsts), np.int32), 0
    for member in range(len(firsts)):
        cases[member], leaders[count] = count, member
        cases[member] = cases[firsts[member]]
        count += firsts[member] == member
    return cases, leaders[:count]


@numba.njit(cache=True, nogil=True)
def _links(
    firsts: np.ndarray, cases: np.ndarray, last: np.ndarray, ends: np.ndarray, segments: np.ndarray
) -> np.ndarray:
    """The links of each case's first member, as rows: the far end's last case, its own case, and the segment."""
    found, count = np.empty((3, 2 * len(ends) + 1), np.int64), 0
    for link in range(len(ends)):
        for side in range(2 - (ends[link, 0] == ends[link, 1])):  # a loop is one link
            near, far = ends[link, side], ends[link, 1 - side]
            found[0, count], found[1, count], found[2, count] = last[far], cases[near], segments[link]
            count += firsts[near] == near
    return found[:, :count].copy()


def _share(egos: Egos, inputs: Inputs, layers: int) -> tuple[np.ndarray, list[Any], np.ndarray]:
    """A batch of the distinct cases as arrays, and each member's row among its outputs."""
    ends, rounds = egos.ends, []
    cases, leaders = _number(first_equal(egos.junctions, egos.junctions))
    junctions = inputs.junctions[egos.junctions[leaders]]
    for _ in range(layers):
        last, firsts = cases, first_equal(cases, _signatures(cases, ends, egos.segments))
        cases, leaders = _number(firsts)
        links = _links(firsts, cases, last, ends, egos.segments)
        rounds.append((links[:2], inputs.segments[links[2]], last[leaders]))
    return junctions, rounds, cases


def embed_egos(encoder: Encoder, inputs: Inputs, egos: Egos) -> tuple[np.ndarray, np.ndarray]:
    """Each ego-graph's output at its own junction, and its mean output. It is quickest with neighbours together."""
    device = encoder.out.weight.device
    parts = egos.split(BATCH_VALUES * (1 if device.type == "cpu" else 16) // encoder.out.in_features)
    shared = in_parallel(lambda part: _share(part, inputs, len(encoder.layers)), parts)
    own, sums = [], []
    for part, (junctions, rounds, cases) in zip(parts, shared):  # only this thread may touch an Apple GPU
        batch = Batch(tensor(junctions, device), [Round(*(tensor(each, device) for each in read)) for read in rounds])
        with torch.inference_mode():
            values = encoder(batch).cpu().numpy().astype(np.float64).take(cases, axis=0)
        own.append(values[part.firsts])
        sums.append(np.add.reduceat(values, part.firsts))
    return np.concatenate(own), np.concatenate(sums) / egos.sizes[:, None]
