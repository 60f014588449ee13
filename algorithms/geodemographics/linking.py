"""Links a later year's areas to an earlier year's: by code, and by overlap where boundaries have changed."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy import sparse

from ..graphs.overlay import Overlaps, by_area, by_nearness, on_ground
from ..graphs.places import Places
from ..runtime.feedback import InputError, listed, log
from ..tables.codes import match_codes, repeated_codes
from ..tables.data import Features

NEAR_METRES = 25
"""How far a point or a line may lie from its earlier self."""
LEAST_COVER = 0.5
"""The share of an area that must lie on classified earlier areas for it to have an earlier class."""


@dataclass(frozen=True)
class Links:
    """`shares` is later areas by earlier ones: how much of each later area comes from each. Some are `by_code`."""

    shares: sparse.csr_array
    by_code: np.ndarray

    def classes(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The earlier class that covers most of each later area, or -1, and the share that it covers."""
        classed = np.flatnonzero(labels >= 0)
        members = sparse.csr_array((np.ones(len(classed)), (classed, labels[classed])), (len(labels), labels.max() + 1))
        cover = self.shares @ members
        found = cover.sum(axis=1) >= LEAST_COVER - 1e-9
        most, share = np.ravel(cover.argmax(axis=1)), cover.max(axis=1).toarray().ravel()  # columns, in older SciPy
        return np.where(found, most, -1), np.where(found, share, np.nan)

    def average(self, values: np.ndarray) -> np.ndarray:
        """Earlier values for each later area, weighted by the shares."""
        known = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            return (self.shares @ np.where(known, values, 0)) / (self.shares @ known)


def _by_code(before: Features, after: Features, before_id: str, after_id: str) -> np.ndarray:
    for layer, field in ((before, before_id), (after, after_id)):
        if repeated := repeated_codes(layer.text[field]):
            raise InputError(
                f"Layer '{layer.name}' repeats the codes {listed(repeated)} in '{field}'. Choose a field that differs "
                "for every area, or leave ID_FIELD blank to join the years by overlap."
            )
    found = match_codes(before.text[before_id], after.text[after_id])
    if (found < 0).all():
        raise InputError(
            f"The two years share no codes: '{before.name}' has {listed(before.text[before_id][:3])} and "
            f"'{after.name}' has {listed(after.text[after_id][:3])}. Check ID_FIELD and BEFORE_ID_FIELD, or leave "
            "them blank to join the years by overlap."
        )
    return found


def _by_location(before: Features, places: Places) -> Overlaps:
    earlier = on_ground(before, places.ground)
    if places.are_polygons and (shapely.get_dimensions(earlier) == 2).any():
        return by_area(places.geometries, earlier)
    if places.are_polygons:  # each earlier point or line goes to the area that it lies in
        held = by_nearness(earlier, places.geometries, places.ground, NEAR_METRES)
        return Overlaps(held.others, held.rows, 1 / np.bincount(held.others)[held.others])
    return by_nearness(places.geometries, earlier, places.ground, NEAR_METRES)


def link_years(
    before: Features, after: Features, places: Places | None, before_id: str | None, after_id: str | None
) -> Links:
    """`places` are the later layer's. An area whose code isn't found is linked by where it lies."""
    found = _by_code(before, after, before_id, after_id) if before_id and after_id else np.full(len(after), -1)
    rows = np.flatnonzero(found >= 0)
    others, shares = found[rows], np.ones(len(rows))
    located = places is not None and len(before.shapes.wkb) > 0
    if not located and not len(rows):
        raise InputError("A year that has no geometry must be joined by code. Choose the areas' codes in ID_FIELD.")
    if places and located and len(rest := places.take(np.flatnonzero(found[places.rows] < 0))):
        if bool(before.crs) != bool(after.crs):
            log.warning(f"Only one of '{before.name}' and '{after.name}' has a CRS, so they are taken to share it.")
        overlaps = _by_location(before, rest)
        rows, others = np.r_[rows, rest.rows[overlaps.rows]], np.r_[others, overlaps.others]
        shares = np.r_[shares, overlaps.shares]
    return Links(sparse.csr_array((shares, (rows, others)), (len(after), len(before))), found >= 0)
