"""Which lines of an OpenStreetMap layer are streets."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from ..runtime.feedback import InputError, log
from ..tables.data import Features
from .networkoptions import OSM_CLASS_FIELDS, TAG_FIELDS

ROADS = {
    *("motorway", "trunk", "primary", "secondary", "tertiary", "unclassified", "residential", "living_street", "road"),
    *("motorway_link", "trunk_link", "primary_link", "secondary_link", "tertiary_link"),
}
PATHS = {
    *("footway", "path", "pedestrian", "steps", "track", "bridleway", "corridor", "elevator", "escalator", "service"),
    *(f"track_grade{grade}" for grade in range(1, 6)),
}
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


def tag(features: Features, key: str) -> list[str]:
    """An OSM tag's value on each line: from its own field, or from the `other_tags` in which GDAL keeps the rest."""
    if key in features.text or "other_tags" not in features.text:
        return features.text.get(key, [""] * len(features))
    pattern = re.compile(f'"{key}"=>"([^"]*)"')
    return [found[1] if (found := pattern.search(tags)) else "" for tags in features.text["other_tags"]]


def _words(value: str) -> set[str]:
    """OSMnx writes a merged street's values as a list."""
    return set(re.findall(r"\w+", value.lower()))


def select_streets(features: Features, streets: str) -> np.ndarray:
    """Whether each line counts as one of the `streets` asked for."""
    known = ROADS | PATHS | {"cycleway"}
    field = next((f for f in OSM_CLASS_FIELDS if any(_words(v) & known for v in set(features.text.get(f, [])))), None)
    if streets == "All" or field is None:
        return np.ones(len(features), bool)
    values = features.text[field]
    allowed = {value: bool(_words(value) & KINDS[streets]) for value in set(values)}
    keep = np.array([allowed[value] for value in values])
    reasons = Counter(values[row] or f"no {field}" for row in np.flatnonzero(~keep).tolist())
    for key in TAG_FIELDS:
        if key in BARRED[streets] and (key in features.text or "other_tags" in features.text):
            tags = tag(features, key)
            barred = {value for value in set(tags) if value and _words(value) <= BARRED[streets][key]}
            rows = [row for row, value in enumerate(tags) if value in barred and keep[row]]
            reasons.update(f"{key}={tags[row]}" for row in rows)
            keep[rows] = False
    if not keep.any():
        raise InputError(
            f"No line of '{features.name}' is a {streets.lower()} street, by its field '{field}'. "
            "Choose another value of STREETS, in the model if you use one."
        )
    if reasons:
        counts = ", ".join(f"{reason} ({count:,})" for reason, count in reasons.most_common())
        log.info(f"Left out {(~keep).sum():,} of {len(keep):,} lines that aren't {streets.lower()} streets: {counts}.")
    return keep
