"""Geometries as straight pieces between consecutive vertices."""

from __future__ import annotations

from collections.abc import Callable

import numba
import numpy as np
import shapely
from scipy import sparse

from ..runtime.threads import in_parallel

BLOCK_GEOMETRIES = 4096
"""Work that copies geometries takes so many at a time: the system never gets their memory back."""


def vertices_of(
    geometries: np.ndarray, as_lines: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vertices of lines, the index of each one's geometry, and the indices of those that start a piece."""

    def block(start: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        lines = as_lines(geometries[start : start + BLOCK_GEOMETRIES])
        owners = np.arange(start, start + len(lines), dtype=np.int32)
        while (shapely.get_type_id(lines) >= 4).any():
            lines, parents = shapely.get_parts(lines, return_index=True)
            owners = owners[parents]
        xy, parts = shapely.get_coordinates(lines, return_index=True)
        return xy, owners[parts], np.diff(parts, append=-1) == 0

    blocks = in_parallel(block, range(0, len(geometries), BLOCK_GEOMETRIES))
    xy, owners, begins = (np.concatenate(column) for column in zip(*blocks))
    return xy, owners, np.flatnonzero(begins)


# With a signature, Numba loads this on import, which the worker does while it waits for the layer.
@numba.njit("int32[::1](int64[::1], int64[::1], int32[::1])", cache=True, nogil=True)
def _first_equal(first: np.ndarray, second: np.ndarray, table: np.ndarray) -> np.ndarray:
    found = np.empty(len(first), np.int32)
    mask = len(table) - 1
    for i in range(len(first)):
        mixed = (first[i] ^ (first[i] >> 32)) * 0x2545F4914F6CDD1D + (second[i] ^ (second[i] >> 32))
        slot = ((mixed ^ (mixed >> 29)) * 0x369DEA0F31A53F85 >> 31) & mask
        while table[slot] >= 0 and (first[table[slot]] != first[i] or second[table[slot]] != second[i]):
            slot = (slot + 1) & mask
        if table[slot] < 0:
            table[slot] = i
        found[i] = table[slot]
    return found


def first_equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For each pair of values, the index of the first pair that equals it. Hashing is far quicker than sorting."""

    def bits(values: np.ndarray) -> np.ndarray:
        # Adding zero turns -0.0 into 0.0.
        return (values + 0.0).view(np.int64) if values.dtype.kind == "f" else values.astype(np.int64)

    return _first_equal(bits(first), bits(second), np.full(2 << len(first).bit_length(), -1, np.int32))


def connected(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A group number for each of `count` things, the same for any joined through the pairs given."""
    pairs = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return sparse.csgraph.connected_components(pairs, directed=False)[1]


def project(points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far along each piece (0 to 1) the spot nearest its point lies, and the distance between the two."""
    along, offsets = ends - starts, points - starts
    share = np.clip(np.einsum("ij,ij->i", offsets, along) / np.einsum("ij,ij->i", along, along), 0, 1)
    return share, np.hypot(*(offsets - along * share[:, None]).T)
