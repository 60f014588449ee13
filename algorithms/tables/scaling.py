"""From a layer's values to a method's inputs: transform, scale, pull in extremes and fill gaps."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import sparse

from ..runtime.feedback import InputError, listed, log
from .fieldlists import split
from .options import ScalingOptions
from .typed import rules

FENCE_SPANS = 2
"""A value is extreme this many times the span of the ordinary values beyond them."""
FENCE_NORMS = 2
"""An area is extreme this many times as far from the mean as the furthest ordinary one."""
LARGEST = 1e150
WEIGHT = re.compile(r"\s*(\d*\.?\d+|\d+,\d\d?)\s*")


def _transformed(values: np.ndarray, transform: str, fields: Sequence[str]) -> np.ndarray:
    if transform == "Log":
        if negative := list(compress(fields, (values < 0).any(axis=0))):
            raise InputError(
                f"The Log transform can't take the negative values in {listed(negative)}. Choose another TRANSFORM, "
                "or list any code for no data in MISSING."
            )
        return np.log1p(values)
    return np.arcsinh(values) if transform == "IHS" else np.clip(values, -LARGEST, LARGEST)


def _weights(typed: str, fields: Sequence[str]) -> np.ndarray:
    weights = np.ones(len(fields))
    for names, weight in rules(typed, WEIGHT.fullmatch, "VARIABLE_WEIGHTS", "density=2;age_*=0.5"):
        if not WEIGHT.fullmatch(weight):
            raise InputError(f"VARIABLE_WEIGHTS gives '{names}' the weight '{weight}'. Write one such as 2 or 0.5.")
        weights[[fields.index(name) for name in split(names, fields, "the variables")]] = float(
            weight.replace(",", ".")
        )
    if not weights.any():
        raise InputError("VARIABLE_WEIGHTS gives every variable a weight of 0. Raise at least one.")
    return weights


def _suspects(count: int) -> int:
    """How many areas at each end are set aside in judging what is ordinary."""
    return max(count // 500, min(count // 12, 3))


@dataclass(frozen=True)
class Scaling:
    """Each array has a column for each field. `fences`, `ordinary` and `seen` have a low row and a high one.

    A transformed value is winsorised: held within `limits`. It is then less `centre`, times `factor`. `ordinary` is
    the range of the training values that lay within `fences`. An area further from the mean than `reach[0]` is drawn
    in to `reach[1]`; the two differ only in format 1. `seen` is the range in training, in the original units.
    `precision` is the inverse covariance, from which missing values are imputed.
    """

    fences: np.ndarray
    ordinary: np.ndarray
    centre: np.ndarray
    factor: np.ndarray
    reach: np.ndarray
    seen: np.ndarray
    precision: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, fields: Sequence[str], options: ScalingOptions) -> Scaling:
        seen = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
        columns = np.ascontiguousarray(_transformed(values, options.transform, fields).T)
        fences, ordinary = np.outer([-LARGEST, LARGEST], np.ones(len(fields))), np.zeros_like(seen)
        centre, spread = np.zeros((2, len(fields)))
        for index, column in enumerate(columns):
            known = column[~np.isnan(column)]
            if options.tame_extremes and (aside := _suspects(len(known))):
                low, high = np.partition(known, aside)[aside], np.partition(known, -1 - aside)[-1 - aside]
                if high > low:
                    fences[:, index] = low - FENCE_SPANS * (high - low), high + FENCE_SPANS * (high - low)
            inside = known[(known >= fences[0, index]) & (known <= fences[1, index])]
            ordinary[:, index] = inside.min(), inside.max()
            known = known.clip(*ordinary[:, index])
            column.clip(*ordinary[:, index], out=column)
            # Range scaling would subtract the least value; distances are the same about the mean.
            centre[index] = known.mean()
            spread[index] = np.ptp(known) if options.transform == "IHS" else known.std(ddof=1)
        if options.transform == "None":
            spread[:] = 1
        factor = np.sqrt(_weights(options.variable_weights, fields)) / np.where(spread > 0, spread, np.inf)
        columns -= centre[:, None]
        columns *= factor[:, None]
        scaled = columns.T.astype(np.float32)
        scaled[np.isnan(scaled)] = 0
        norms, reach = np.linalg.norm(scaled, axis=1), np.full(2, 1e30)
        if options.tame_extremes and (aside := _suspects(len(norms))):
            furthest = np.sort(norms)[-1 - aside]
            if furthest > np.median(norms):
                fence = FENCE_NORMS * furthest
                reach[:] = fence if norms.max() <= fence else norms[norms <= fence].max()
        covariance = (scaled.T @ scaled).astype(np.float64) / len(scaled)
        # The ridge keeps estimates sane where shares sum to 100, or where variables outnumber areas.
        ridge = (0.05 + len(fields) / len(scaled)) * np.where(covariance.diagonal() > 0, covariance.diagonal(), 1)
        return cls(fences, ordinary, centre, factor, reach, seen, np.linalg.inv(covariance + np.diag(ridge)))

    @staticmethod
    def shapes(fields: int) -> dict[str, tuple[int, ...]]:
        """The shape of each array, for so many fields."""
        row, pair = (fields,), (2, fields)
        return {
            "fences": pair,
            "ordinary": pair,
            "centre": row,
            "factor": row,
            "reach": (2,),
            "seen": pair,
            "precision": row * 2,
        }

    def limits(self, fields: Sequence[str], transform: str) -> np.ndarray:
        """The least and greatest transformed value that count in full. One limit at each end keeps scaling monotonic.

        It is the most extreme ordinary value where training had values beyond the fence, and otherwise the fence.
        """
        seen = _transformed(self.seen, transform, fields)
        return np.where([seen[0] < self.fences[0], seen[1] > self.fences[1]], self.ordinary, self.fences)

    def winsorised(self, values: np.ndarray, fields: Sequence[str], transform: str) -> np.ndarray:
        """The values, transformed and held within their limits."""
        return _transformed(values, transform, fields).clip(*self.limits(fields, transform))

    def typical(self, transform: str) -> np.ndarray:
        """Each field's centre in the original units."""
        return (
            np.expm1(self.centre) if transform == "Log" else np.sinh(self.centre) if transform == "IHS" else self.centre
        )

    def apply(
        self,
        values: np.ndarray,
        fields: Sequence[str],
        transform: str,
        links: sparse.csr_array | None,
        kind: type = np.float32,
    ) -> np.ndarray:
        """Scaled values, with none missing. `links` is the areas' adjacency matrix, if they have one."""
        values, (least, most) = _transformed(values, transform, fields), self.limits(fields, transform)
        fenced = (values < least) | (values > most)
        values.clip(least, most, out=values)
        values -= self.centre
        values *= self.factor
        scaled: np.ndarray = np.ascontiguousarray(values.clip(-1e12, 1e12, out=values), kind)
        norms = known_norms = np.linalg.norm(scaled, axis=1)
        if np.isnan(norms).any():
            known_norms = np.linalg.norm(np.nan_to_num(scaled), axis=1)
            self._fill(scaled, links)
            norms = np.linalg.norm(scaled, axis=1)
        far = np.maximum(norms / self.reach[0], known_norms / self.reach[1]) > 1 + 1e-5  # beyond mere rounding
        scaled[far] *= self.reach[1] / norms[far, None]
        if count := int((far | fenced.any(axis=1)).sum()):
            names = list(compress(fields, fenced.any(axis=0)))
            where = f", in {listed(names)}" if names else ""
            log.warning(
                f"{count:,} areas lie far beyond the rest{where}, and were treated as the most extreme of the rest. "
                "If a value is a code for no data, list it in MISSING."
            )
        return scaled

    def _fill(self, scaled: np.ndarray, links: sparse.csr_array | None) -> None:
        """Estimate each missing value: the neighbours' mean, moved as the area's known values differ from theirs."""
        rows = np.flatnonzero(np.isnan(scaled).any(axis=1))
        missing, expected = np.isnan(scaled[rows]), np.zeros((len(rows), scaled.shape[1]))
        if links is not None:
            links = links[rows]
            totals = links @ (~np.isnan(scaled)).astype(np.float32)
            np.divide(links @ np.nan_to_num(scaled), totals, out=expected, where=totals > 0)
        pulls = np.where(missing, 0, scaled[rows] - expected) @ self.precision
        patterns, which = np.unique(np.packbits(missing, axis=1), axis=0, return_inverse=True)
        order = np.argsort(which.ravel(), kind="stable")
        for group in np.split(order, np.cumsum(np.bincount(which.ravel(), minlength=len(patterns)))[:-1]):
            gaps = np.flatnonzero(missing[group[0]])
            shifts = np.linalg.solve(self.precision[np.ix_(gaps, gaps)], pulls[np.ix_(group, gaps)].T).T
            scaled[np.ix_(rows[group], gaps)] = expected[np.ix_(group, gaps)] - shifts
