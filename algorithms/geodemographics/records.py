"""Finds the area that each record of a list belongs to: by the point where it lies, or by its area code."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from ..graphs.places import Places, geometries_of, reprojected
from ..runtime.feedback import InputError, listed, log, progress
from ..tables.codes import are_row_numbers, match_codes, plain_code, repeated_codes
from ..tables.data import Features, Shapes

BLOCK_RECORDS = 100_000
SAMPLED_CODES = 500


@dataclass(frozen=True)
class Placed:
    """`areas` is each record's row in the layer of areas, or -1. `on_border` counts those that lay in several."""

    areas: np.ndarray
    on_border: int = 0


def _points(shapes: Shapes, start: int, stop: int) -> np.ndarray:
    """A point on each of some geometries, or NaN where there is none."""
    first, ends = shapes.ends[start - 1] if start else 0, shapes.ends[start:stop]
    geometries = shapely.from_wkb(
        np.array(Shapes(shapes.wkb[first : ends[-1]], ends - first).unpack(), object), on_invalid="fix"
    )
    others = shapely.get_type_id(geometries) > shapely.GeometryType.POINT
    geometries[others] = shapely.point_on_surface(geometries[others])
    xy, owners = shapely.get_coordinates(geometries, return_index=True)
    points = np.full((len(ends), 2), np.nan)
    points[owners] = xy
    return points


def place_by_location(records: Features, areas: Features, places: Places, counted: np.ndarray) -> Placed:
    """A record on a border, or where areas overlap, goes to one of them: one that is `counted`, if there is one.

    Ties go to the first area in order of location, so the order of neither layer's rows matters.
    """
    if not places.are_polygons:
        raise InputError(
            f"Layer '{areas.name}' has no polygons for the records of '{records.name}' to fall in. Use polygons, or "
            "join by area codes with LIST_KEY and ID_FIELD."
        )
    if bool(records.crs) != bool(areas.crs):
        log.warning(f"Only one of '{records.name}' and '{areas.name}' has a CRS, so they are taken to share it.")
    rows = places.rows[np.argsort(~counted[places.rows], kind="stable")]
    polygons = geometries_of(areas)[rows]
    shapely.prepare(polygons)
    tree, found, on_border = shapely.STRtree(polygons), np.full(len(records), len(rows)), 0
    for start in range(0, len(records), BLOCK_RECORDS):
        xy = reprojected(_points(records.shapes, start, start + BLOCK_RECORDS), records, areas)
        known = np.flatnonzero(np.isfinite(xy).all(axis=1))
        near, candidates = tree.query(shapely.points(xy[known]))
        near = known[near]
        inside = shapely.intersects_xy(polygons[candidates], xy[near])
        np.minimum.at(found, start + near[inside], candidates[inside])
        on_border += int((np.bincount(near[inside]) > 1).sum())
        progress(min((start + BLOCK_RECORDS) / len(records), 1))
    if (found == len(rows)).all():
        raise InputError(
            f"No record of '{records.name}' lies in an area of '{areas.name}'. Check that each layer has the right "
            "CRS, and that the list's x and y aren't swapped."
        )
    return Placed(np.append(rows, -1)[found], on_border)


def _sample(codes: list[str]) -> list[str]:
    return [code for code in codes[:: len(codes) // SAMPLED_CODES + 1] if code]


def find_keys(records: Features, keys: list[str], areas: Features, ids: list[str]) -> tuple[str, str]:
    """Of the list's fields `keys` and the areas' fields `ids`, the pair that places the most records.

    A pair must place half of them. Row numbers are never codes, and short numbers match by chance, so they are
    taken only from fields of the same name.
    """
    shares = {}
    for field in ids:
        known = areas.text[field]
        if len(ids) > 1 and (repeated_codes(known) or are_row_numbers(known)):
            continue
        short = all(plain_code(code).isdigit() and len(code) < 5 for code in _sample(known))
        for key in keys:
            sample = _sample(records.text[key])
            if sample and (not short or key.casefold() == field.casefold()):
                shares[key, field] = (match_codes(known, sample) >= 0).mean()
    if max(shares.values(), default=0) < 0.5:
        raise InputError(
            f"No field of '{records.name}' clearly holds the codes of the areas in '{areas.name}'. Name the list's "
            "field in LIST_KEY and the areas' in ID_FIELD. If the list has coordinates, load it as points."
        )
    key, field = max(shares, key=lambda pair: shares[pair])
    codes = {other: [*map(plain_code, records.text[other])] for other in keys if shares.get((other, field), 0) >= 0.5}
    if any(each != codes[key] for each in codes.values()):
        raise InputError(
            f"Each of {listed(list(codes))} in '{records.name}' holds codes of the areas, and they differ. Name the "
            "one to use in LIST_KEY."
        )
    log.info(f"The list's field '{key}' holds the codes in the areas' field '{field}'.")
    return key, field


def place_by_code(records: Features, key: str, areas: Features, id_field: str) -> Placed:
    known = areas.text[id_field]
    if repeated := repeated_codes(known):
        raise InputError(
            f"Layer '{areas.name}' repeats the codes {listed(repeated)} in '{id_field}', so a record could belong to "
            "several areas. Choose an ID_FIELD that differs for every area, or dissolve them."
        )
    distinct: dict[str, int] = {}
    which = np.array([distinct.setdefault(code, len(distinct)) for code in records.text[key]], np.int64)
    found = match_codes(known, list(distinct))[which]
    if (found < 0).all():  # the list's own codes may be addresses, so they stay out of the message
        raise InputError(
            f"No code in the field '{key}' of '{records.name}' is among those in '{id_field}' of '{areas.name}', such "
            f"as {listed(_sample(known)[:3])}. Check LIST_KEY and ID_FIELD."
        )
    return Placed(found)
