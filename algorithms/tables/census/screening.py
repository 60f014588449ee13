"""Describes the prepared variables, and prunes those that would only add noise or count something twice."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..moments import known_mean, mean_and_spread, z_scores
from .preparation import Field, parts_of

SAME_SHARE, LEAST_VARIATION = 0.9, 0.02
"""A variable is near-constant if this share of areas have its median, or its spread is so small beside its mean."""
DUPLICATE = 0.98
"""Two variables that correlate beyond this, either way, say the same thing."""


@dataclass(frozen=True)
class Screening:
    """Each array has an entry for each variable. `pruned` says why one is left off the pruned list, if it is."""

    means: np.ndarray
    spreads: np.ndarray
    skews: np.ndarray
    at_median: np.ndarray
    missing: np.ndarray
    near_constant: np.ndarray
    correlations: np.ndarray
    pruned: list[str]

    @classmethod
    def of(cls, variables: Sequence[Field]) -> Screening:
        values = np.array([variable.values for variable in variables]).T
        known, z, (means, spreads) = ~np.isnan(values), z_scores(values), mean_and_spread(values)
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # a variable with no values has no statistics
            at_median = (values == np.nanmedian(values, axis=0)).sum(axis=0) / known.sum(axis=0)
            filled = np.nan_to_num(z)
            squares = np.square(filled).T @ known
            correlations = np.nan_to_num((filled.T @ filled) / np.sqrt(squares * squares.T))
        near_constant = (at_median >= SAME_SHARE) | ~(spreads > LEAST_VARIATION * np.abs(means))
        pruned = _prune(variables, near_constant, correlations)
        return cls(
            means, spreads, known_mean(z * z * z), at_median, (~known).sum(axis=0), near_constant, correlations, pruned
        )


def _is_above(parent: Field, child: Field) -> bool:
    """Whether one variable is a subtotal that includes another, by their sums or by their headers."""
    (above, *others), below = parent.columns, child.columns[0]
    if others or above.total is None or above.total is not below.total:
        return False
    path = above.header.path
    return (len(below.header.path) > len(path) and below.header.path[: len(path)] == path) or below in parts_of(above)


def _prune(variables: Sequence[Field], near_constant: np.ndarray, correlations: np.ndarray) -> list[str]:
    reasons = ["It hardly varies." if constant else "" for constant in near_constant]
    varying = [variable for variable, constant in zip(variables, near_constant) if not constant]
    for place, variable in enumerate(variables):
        may_have_parts = variable.columns[0].parts or len(variable.columns[0].header.path) > 1 or " " in variable.title
        children = (child for child in varying if may_have_parts and _is_above(variable, child))
        if not reasons[place] and (child := next(children, None)):
            reasons[place] = f"It is a subtotal that includes {child.name}."
    kept: list[int] = []
    for place in (place for place, reason in enumerate(reasons) if not reason):
        twins = np.flatnonzero(np.abs(correlations[place, kept]) >= DUPLICATE)
        if len(twins):
            reasons[place] = f"It says the same as {variables[kept[twins[0]]].name}."
        else:
            kept.append(place)
    return reasons
