"""Which lines of a layer from OpenStreetMap, Geofabrik or Overture are streets."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..runtime.feedback import InputError, log
from ..tables.data import Features
from .networkoptions import OSM_CLASS_FIELDS, SIDEWALK_FIELDS

ROADS = {
    *("motorway", "trunk", "primary", "secondary", "tertiary", "unclassified", "residential", "living_street", "road"),
    *("motorway_link", "trunk_link", "primary_link", "secondary_link", "tertiary_link"),
}
PATHS = {
    *("footway", "path", "pedestrian", "steps", "track", "bridleway", "corridor", "elevator", "escalator", "service"),
    *(f"track_grade{grade}" for grade in range(1, 6)),
}
HIGHWAYS = ROADS | PATHS | {"cycleway"}
RAILWAYS = {"funicular", "light_rail", "monorail", "narrow_gauge", "standard_gauge", "subway", "tram"}
KINDS = {"Drivable": ROADS, "Walkable": (ROADS | PATHS) - {"motorway", "motorway_link"}}
BARRED = {
    "Drivable": {
        "area": {"yes"},
        "access": {"private"},
        "motor_vehicle": {"no"},
        "motorcar": {"no"},
        "service": {"alley", "driveway", "emergency_access", "parking", "parking_aisle", "private"},
    },
    "Walkable": {"area": {"yes"}, "access": {"private"}, "foot": {"no"}, "service": {"private"}},
}
"""The tags that rule a way out, as in OSMnx's 'drive' and 'walk' networks."""
PAVEMENTS = {"sidewalk", "crossing", "crosswalk"}


def tag(features: Features, key: str) -> list[str]:
    """An OSM tag's value on each line: from its own field, or from the `other_tags` in which GDAL keeps the rest."""
    if key in features.text or "other_tags" not in features.text:
        return features.text.get(key, [""] * len(features))
    pattern = re.compile(f'"{key}"=>"([^"]*)"')
    return [found[1] if (found := pattern.search(tags)) else "" for tags in features.text["other_tags"]]


def words(value: str) -> set[str]:
    """The values in a tag. OSMnx writes those of a merged street as a list."""
    return set(re.findall(r"\w+", value.lower()))


def highway_classes(features: Features) -> list[str] | None:
    """Each line's class in OpenStreetMap's words, such as residential. None if the layer doesn't give them."""
    for field in OSM_CLASS_FIELDS:
        if any(words(value) & HIGHWAYS for value in set(features.text.get(field, []))):
            return features.text[field]
    if not _is_overture(features):
        return None
    subtypes = features.text.get("subtype", ["road"] * len(features))
    return [_overture_class(subtype, kind) for subtype, kind in zip(subtypes, features.text["class"])]


def _is_overture(features: Features) -> bool:
    """Many official layers have a field called class too, so its subtypes or all its classes must be Overture's."""
    classes, subtypes = set(features.text.get("class", [])), set(features.text.get("subtype", []))
    if "road" in subtypes and subtypes <= {"road", "rail", "water", ""}:
        return bool(classes & (HIGHWAYS | {"unknown"}))
    return bool(classes & HIGHWAYS) and classes <= HIGHWAYS | RAILWAYS | {"unknown", ""}


def _overture_class(subtype: str, kind: str) -> str:
    if subtype in ("rail", "water"):
        return subtype
    return "road" if kind == "unknown" else kind


def _rows_tagged(features: Features, key: str, barred: set[str]) -> Iterator[tuple[int, str]]:
    """Each row whose tag `key` has only `barred` values, with that tag as the reason."""
    if key in features.text or "other_tags" in features.text:
        tags = tag(features, key)
        found = {value for value in set(tags) if value and words(value) <= barred}
        yield from ((row, f"{key}={value}") for row, value in enumerate(tags) if value in found)


def _doubled_by_pavements(features: Features) -> list[tuple[int, str]]:
    """The rows to leave out so that a street whose pavements are mapped separately isn't counted along with them.

    OSMnx leaves out the streets that are tagged as having such pavements. A layer that has no such tag can't say
    which streets those are, and loses its pavements and their crossings instead.
    """
    streets = [found for key in SIDEWALK_FIELDS for found in _rows_tagged(features, key, {"separate"})]
    return streets or [found for key in ("footway", "subclass") for found in _rows_tagged(features, key, PAVEMENTS)]


def _barred_rows(features: Features, streets: str) -> Iterator[tuple[int, str]]:
    """The rows that something other than their class rules out, each with the reason."""
    for key, barred in BARRED[streets].items():
        yield from _rows_tagged(features, key, barred)
    if streets == "Walkable":
        yield from _doubled_by_pavements(features)
    # Overture's counterpart of access=private. A restriction that names a mode may be for lorries alone.
    for row, restrictions in enumerate(features.text.get("access_restrictions", [])):
        if "as_private" in restrictions and not re.search(r"mode\W*\[", restrictions):
            yield row, "access=private"


def select_streets(features: Features, streets: str, also: np.ndarray | None = None) -> np.ndarray:
    """Whether each line counts as one of the `streets` asked for.

    The rows marked in `also` count whatever their class and their traffic, unless they are areas or private.
    """
    if streets == "All" or (classes := highway_classes(features)) is None:
        return np.ones(len(features), bool)
    allowed = {value: bool(words(value) & KINDS[streets]) for value in set(classes)}
    also = np.zeros(len(features), bool) if also is None else also
    keep = np.array([allowed[value] for value in classes]) | also
    reasons = Counter(classes[row] or "no class" for row in np.flatnonzero(~keep).tolist())
    for row, reason in _barred_rows(features, streets):
        if keep[row] and (not also[row] or reason.startswith(("area=", "access="))):
            keep[row] = False
            reasons[reason] += 1
    counts = ", ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common())
    if not keep.any():
        raise InputError(
            f"No line of '{features.name}' is a {streets.lower()} street. Its lines are: {counts}. "
            "Choose another value of STREETS, in the model if you use one."
        )
    if reasons:
        log.info(f"Left out {(~keep).sum():,} of {len(keep):,} lines that aren't {streets.lower()} streets: {counts}.")
    return keep
