"""Finds the numbers that stand for no data, such as -999, so that none is ever taken for a value."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np

US_CENSUS_CODES = -111_111_111.0 * np.array([2, 3, 5, 6, 8, 9])
"""What the US Census Bureau writes where it has no estimate, or no margin of error."""
LONG_CODE = re.compile(r"-?((9{2,}[6-9]|8{3,}|7{3,})(\.9+)?|99\.9{2,}|3276[78]|65535|214748364[78])|-(\d)\4{2,}")
"""Runs of nines and their kin, and the limits of the whole numbers that rasters hold."""
SHORT_CODE = re.compile(r"-?(9[6-9]|88|77)(\.9)?|255")
LARGEST_FAMILY = 6
LARGEST_VALUE = 1e30
"""Rasters of decimals mark no data with a number beyond this."""


def is_us_census_code(values: np.ndarray) -> np.ndarray:
    """Whether each value is one of the Bureau's codes, even if single precision has rounded it."""
    found = values < US_CENSUS_CODES.max() * 0.999
    found[found] = np.isclose(values[found, None], US_CENSUS_CODES, rtol=1e-7).any(axis=1)
    return found


def _is_long_code(value: float) -> bool:
    return (
        bool(LONG_CODE.fullmatch(f"{value:.10g}") or LONG_CODE.fullmatch(f"{value:.7g}")) or abs(value) > LARGEST_VALUE
    )


def _looks_like_code(value: float) -> bool:
    return _is_long_code(value) or bool(SHORT_CODE.fullmatch(f"{value:.7g}"))


def _stands_apart(value: float, rows: int, rest: np.ndarray, others: int) -> bool:
    """Whether a value that so many `rows` hold is too far from the `rest`, in ascending order, to be one of them.

    The more that it looks like a code, the less far it need be. A long tail often ends in one value that is twice
    the last, so a value in a single row must be further out than a repeated one, and be seen against enough `others`.
    """
    if not len(rest):
        return _is_long_code(value)
    gap, span = max(rest[0] - value, value - rest[-1]), rest[-1] - rest[0]
    if value < 0 <= rest[0] and value == round(value):  # the only negative value of an amount
        usual_step = np.median(np.diff(rest[:20])) if len(rest) > 5 else np.inf
        if _looks_like_code(value) or (rows > 1 and gap > 5 * usual_step):
            return True
    if _is_long_code(value):
        return bool(gap > {1: 3, 2: 1}.get(rows, 0.25) * span or (rows > 1 and value < 10 * rest[0] < 0))
    if _looks_like_code(value):
        return bool(gap > span if rows > 1 else gap > 10 * span > 0 and others >= 20)
    spans = 10 if rows > 2 and len(rest) >= 10 else 100
    return bool(rows > 1 and value not in (0, 100) and len(rest) > 2 and gap > spans * span)


def suspected_codes(values: np.ndarray, accepted: Collection[float] = ()) -> list[float]:
    """The values at either end of a field that are probably codes for no data."""
    known = values[~np.isnan(values)]
    for value in accepted:
        known = known[~np.isclose(known, value, rtol=1e-7, atol=0)]
    ends = (known.min(), known.max()) if len(known) else ()
    if not any(_looks_like_code(end) or (end and (known == end).sum() > 1) for end in ends):
        return []
    distinct, counts = np.unique(known, return_counts=True)
    # Codes come in families, such as 98 and 99, and each would make the other look less far out.
    for family in range(LARGEST_FAMILY, 0, -1):
        low, high = (_family_size(side, family) for side in (distinct, distinct[::-1]))
        for start, stop in dict.fromkeys(
            [(low, len(distinct) - high), (low, len(distinct)), (0, len(distinct) - high)]
        ):
            outer = [*range(start), *range(max(stop, start), len(distinct))]
            rest = distinct[start:stop]
            if not len(rest) and len(distinct) > 1:
                continue
            others = int(counts[start:stop].sum())
            if outer and all(_stands_apart(distinct[place], counts[place], rest, others) for place in outer):
                return distinct[outer].tolist()
    return []


def _family_size(ordered: np.ndarray, most: int) -> int:
    """How many of the first values may be codes: those that look like one, or else the first alone."""
    size = 0
    while size < min(most, len(ordered)) and (_looks_like_code(ordered[size]) or -10 < ordered[size] < 0 < most - 1):
        size += 1
    return max(size, 1)
