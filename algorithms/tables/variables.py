"""Decides which of a layer's variables and rows can be used, and warns of those that will mislead."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from ..runtime.feedback import InputError, listed, log
from .moments import z_scores

MOST_ROUNDED_VALUES = 20
ID_NAME = re.compile(r"(^|[^a-z])(f|o|object|geo|ogc_f)?id$|code|cd$|fips", re.IGNORECASE)


def require_values(values: np.ndarray, fields: Sequence[str], layer: str) -> None:
    if empty := list(compress(fields, np.isnan(values).all(axis=0))):
        raise InputError(
            f"In layer '{layer}', {listed(empty)} {'has' if len(empty) == 1 else 'have'} no values at all. Leave "
            "such fields out, or check the join that made them."
        )


def complete_enough(values: np.ndarray) -> np.ndarray:
    """Whether each row has at least half of its values."""
    return 2 * np.isnan(values).sum(axis=1) <= values.shape[1]


def varies(values: np.ndarray) -> np.ndarray:
    """Whether each column has differences that are more than rounding."""
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    varying, size = high > low, np.maximum(np.abs(low), np.abs(high))
    for index in np.flatnonzero(varying & ((high - low <= 0.011 * size) | (size < 1e-12))).tolist():
        column = values[~np.isnan(values[:, index]), index]
        few = len(np.unique(column.round(9) if size[index] > 0.5 else column)) <= MOST_ROUNDED_VALUES
        # Arithmetic in single or double precision leaves a trace in the last digits, or in place of a zero.
        noise = np.ptp(column) <= 1e-6 * size[index] and (column != column.round()).any()
        noise |= few and size[index] < 1e-12
        # Rounded shares add up to a little more or less than the whole.
        middle = np.median(column).round(9)
        sums = few and middle in (1, 100) and low[index] < middle < high[index]
        varying[index] = not (noise or sums)
    return varying


def choose(values: np.ndarray, fields: Sequence[str], layer: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns to learn from."""
    require_values(values, fields, layer)
    columns, rows = np.arange(len(fields)), np.ones(len(values), bool)
    # Leaving out rows can leave a field constant, and leaving out a field changes which rows have most of theirs.
    while True:
        part = values if rows.all() and len(columns) == len(fields) else values[np.ix_(rows, columns)]
        varying = varies(part)
        if not varying.any():
            raise InputError(
                f"None of the chosen fields varies among the {rows.sum():,} usable features of '{layer}'. Choose other "
                "fields, or check the layer's filter and its selection."
            )
        columns = columns[varying]
        enough = complete_enough(values if len(columns) == len(fields) else values[:, columns])
        if varying.all() and (enough == rows).all():
            break
        rows = enough
    if constant := [name for index, name in enumerate(fields) if index not in columns]:
        log.warning(f"Left out {listed(constant)}: constant, with the same value in every area but for any rounding.")
    return np.flatnonzero(rows), columns


def warn_of_ids_and_counts(values: np.ndarray, fields: Sequence[str], *, counts_mislead: bool = True) -> None:
    ids, counts = [], []
    sample = values[:: len(values) // 2000 + 1]
    for index in np.flatnonzero(((sample == np.round(sample)) | np.isnan(sample)).all(axis=0)).tolist():
        column = values[~np.isnan(values[:, index]), index]
        distinct = len(np.unique(column)) == len(column)
        if distinct and (ID_NAME.search(fields[index]) or (len(column) >= 10 and np.ptp(column) < 1.2 * len(column))):
            ids.append(fields[index])
        elif column.min() >= 0:
            counts.append(index)
    if ids:
        log.warning(f"{listed(ids)} looks like an id, which says nothing about a place. Leave it out of FIELDS.")
    if counts_mislead and 2 * len(counts) >= len(fields) - len(ids) and len(counts) > 1:
        part = np.nan_to_num(sample[:, counts])
        standard = z_scores(part)
        mean_correlation = (standard.sum(axis=1).var(ddof=1) - len(counts)) / (len(counts) * (len(counts) - 1))
        if (part.max(axis=0) > 100).mean() > 0.25 or mean_correlation > 0.3:
            log.warning(
                f"{listed([fields[i] for i in counts])} look like raw counts, which mostly map the size of the "
                "population. Turn them into percentages first, with 'Prepare census variables'."
            )
