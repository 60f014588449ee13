"""A layer's lines as plain vertices, which take a tenth of the memory that geometries do."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..graphs.ground import Ground
from ..graphs.pieces import BLOCK_GEOMETRIES, vertices_of
from ..graphs.places import geometries_of, parsed
from ..runtime.feedback import InputError
from ..runtime.threads import in_parallel
from ..tables.data import Features


@dataclass(frozen=True)
class Lines:
    """Vertices in the order of the layer, with the row that owns each, and whether each `begins` a straight piece."""

    xy: np.ndarray
    owners: np.ndarray
    begins: np.ndarray

    @classmethod
    def of(cls, features: Features) -> Lines:
        def block(start: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            geometries = parsed(features.shapes.part(start, start + BLOCK_GEOMETRIES))
            geometries[shapely.get_dimensions(geometries) != 1] = None
            xy, owners, starts = vertices_of(geometries)
            return xy, start + owners, np.bincount(starts, minlength=len(xy)) > 0

        blocks = in_parallel(block, range(0, len(features), BLOCK_GEOMETRIES))
        if not any(len(xy) for xy, _, _ in blocks):
            geometries_of(features)  # which has its own message for a layer with no geometries at all
            raise InputError(f"Layer '{features.name}' has no lines. Choose a layer of street centre lines.")
        return cls(*map(np.concatenate, zip(*blocks)))

    @property
    def starts(self) -> np.ndarray:
        """The vertices that begin a piece."""
        return np.flatnonzero(self.begins)

    def only(self, rows: np.ndarray) -> Lines:
        """The lines for which `rows` is true."""
        kept = rows[self.owners]
        return self if kept.all() else Lines(self.xy[kept], self.owners[kept], self.begins[kept])

    def between(self, start: int, stop: int) -> Lines:
        """The lines of a run of rows, which then count from 0."""
        kept = slice(*np.searchsorted(self.owners, np.array([start, stop], self.owners.dtype)))
        return Lines(self.xy[kept], self.owners[kept] - start, self.begins[kept])

    def ground(self, features: Features) -> Ground:
        ground = Ground(features, lambda: geometries_of(features)[np.unique(self.owners)], self.xy)
        ground.require_metres("a street network")
        return ground
