"""Recognises a field whose unit differs between two layers, as fractions do from percentages."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..runtime.feedback import InputError, listed
from .data import Features

ENOUGH_AREAS = 10
"""Fewer areas than this may all be unusual, so they need stronger evidence of other units."""


def in_other_units(values: np.ndarray, least: float, most: float, typical: float) -> bool:
    """Whether a field's values are many times too large or too small for the range and centre seen in training."""
    sizes, largest, enough = np.abs(values[np.abs(values) > 0]), max(abs(least), abs(most)), len(values) >= ENOUGH_AREAS
    if not len(sizes):
        return False
    if np.median(sizes) > largest and sizes.max() > 30 * largest:
        return True
    if len(sizes) >= ENOUGH_AREAS and sizes.max() < largest / 50 and (least < 0 or sizes.mean() < typical / 30):
        return True
    # A quantity that is never near zero, such as an income or a floor area, shows smaller changes of unit too.
    low, middle, high = np.percentile(sizes, [25, 50, 75])
    factor = 5 if enough else 30
    return bool(least > 0 and (high < least and middle < typical / factor or low > most and middle > typical * factor))


def check_same_units(first: Features, second: Features, fields: Sequence[str]) -> None:
    """Raise if any of the fields is many times larger in one layer than in the other."""
    smaller, larger = sorted((first, second), key=len)
    values, reference = smaller.matrix(fields), larger.matrix(fields)
    known = [column[~np.isnan(column)] for column in reference.T]
    changed = [
        name
        for name, column, seen in zip(fields, values.T, known)
        if seen.any() and in_other_units(column, seen.min(), seen.max(), seen.mean())
    ]
    if changed:
        ranges = [layer.matrix(changed[:1]) for layer in (first, second)]
        spans = [f"from {np.nanmin(each):.4g} to {np.nanmax(each):.4g}" for each in ranges]
        raise InputError(
            f"The two layers can't have {listed(changed)} in the same units: '{changed[0]}' runs {spans[0]} in "
            f"'{first.name}', and {spans[1]} in '{second.name}'. Convert one, from fractions to percentages for "
            "example. If the units really are the same, set SAME_UNITS."
        )
