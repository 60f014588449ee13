"""Sets a list, such as customers or incidents, against the population of each class."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..runtime.feedback import log

Z_95 = 1.959963984540054
FEW_RECORDS = 30
RANDOM_LISTS = 999


def weights_are_counts(weights: np.ndarray, areas: np.ndarray, area_count: int) -> bool:
    """Whether a list has been summed by area, so that each weight is a number of records and not an amount.

    It has if the weights are whole numbers and no area is listed twice, in a list too long for that to be chance.
    """
    once = len(np.unique(areas)) == len(areas) and (2 * len(areas) >= area_count or len(areas) ** 2 > 10 * area_count)
    counts = bool(once and (weights % 1 == 0).all())
    log.info(
        "The weights are whole numbers, one to an area, so each is taken as a count of records. If they are amounts, "
        "such as spending, set WEIGHTS to Amounts."
        if counts
        else "The list isn't one of whole numbers, one to an area, so each row is taken as one record and its weight "
        "as an amount. If the weights count records, set WEIGHTS to Counts. This changes only the intervals."
    )
    return counts


def wilson(shares: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Wilson's (1927) 95% interval for proportions that were observed in samples of these sizes."""
    pull = Z_95**2 / sizes
    reach = np.sqrt(pull * shares * (1 - shares) + pull**2 / 4)
    low, high = (shares + pull / 2 - reach) / (1 + pull), (shares + pull / 2 + reach) / (1 + pull)
    return np.clip(low, 0, shares), np.clip(high, shares, 1)


def freeman_tukey(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How far counts lie from those expected, in standard errors, by a formula that holds for small counts too."""
    return np.sqrt(actual) + np.sqrt(actual + 1) - np.sqrt(4 * expected + 1)


def _effective_sizes(counts: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """For each class, the size of an unweighted list that would measure its share as precisely as this one does.

    It comes from the linearised variance of a weighted share. That is unreliable for a class with few records, which
    gets no more than Kish's effective size for the whole list.
    """
    shares, overall = counts / counts.sum(), counts.sum() ** 2 / squares.sum()
    variances = ((1 - shares) ** 2 * squares + shares**2 * (squares.sum() - squares)) / counts.sum() ** 2
    own = np.divide(
        shares * (1 - shares), variances, out=np.full(len(counts), overall), where=shares * (1 - shares) > 0
    )
    return np.where(counts**2 > FEW_RECORDS * squares, own, np.minimum(own, overall))


def gains_curve(base: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The classes from the highest rate to the lowest, and the running shares of the `base` and of the `counts`.

    `counts` may have a row for each of several lists.
    """
    order = np.argsort(-counts / np.maximum(base, 1e-300 + 1e-12 * base.sum()), kind="stable")
    caught = np.take_along_axis(counts, order, -1).cumsum(axis=-1)
    return order, base[order].cumsum(axis=-1) / base.sum(), caught / caught[..., -1:]


def gini(base: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Twice the area between the gains curve and the diagonal."""
    _, x, y = gains_curve(base, counts)
    return np.maximum((np.diff(x, prepend=0) * (2 * y - np.diff(y, prepend=0))).sum(axis=-1) - 1, 0)


@dataclass(frozen=True)
class Penetration:
    """A list's rate in each class, as an `index` that is 100 at the rate of the whole base, with its 95% interval.

    `order` lists the classes from the highest index down, and `gains` has the running percentages of the base and of
    the list in that order. `top_fifth` is the percentage of the list in the best fifth of the base. `chance_gini` is
    the mean Gini coefficient of lists of this size drawn at random from the base, and `p` the share of them whose
    coefficient is as high as this list's.
    """

    counts: np.ndarray
    shares: np.ndarray
    index: np.ndarray
    low: np.ndarray
    high: np.ndarray
    order: np.ndarray
    gains: np.ndarray
    top_fifth: float
    gini: float
    chance_gini: float
    p: float

    @classmethod
    def of(cls, base: np.ndarray, labels: np.ndarray, weights: np.ndarray, *, counted: bool) -> Penetration:
        """From each class's population, and each record's class and weight, which may be a count of records."""
        counts = np.bincount(labels, weights, len(base))
        squares = counts if counted else np.bincount(labels, weights**2, len(base))
        shares, expected = counts / counts.sum(), np.where(base > 0, base / base.sum(), np.nan)
        low, high = wilson(shares, _effective_sizes(counts, squares))
        order, x, y = gains_curve(base, counts)
        size, observed = max(round(counts.sum() ** 2 / squares.sum()), 1), float(gini(base, counts))
        chance = gini(base, np.random.default_rng(0).multinomial(size, base / base.sum(), RANDOM_LISTS))
        return cls(
            counts,
            100 * shares,
            100 * shares / expected,
            100 * low / expected,
            100 * high / expected,
            order,
            100 * np.column_stack([x, y]),
            100 * float(np.interp(0.2, [0, *x], [0, *y])),
            observed,
            float(chance.mean()),
            float(1 + (chance >= observed - 1e-12).sum()) / (1 + RANDOM_LISTS),
        )
