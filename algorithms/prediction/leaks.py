"""Refuses variables that give the target away, alone or together. They make any score perfect, and meaningless."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np
from scipy import stats

from ..runtime.feedback import InputError, listed
from ..tables.fieldlists import slug
from ..tables.moments import z_scores
from . import linear
from .target import Target

LEAST_SPARE_ROWS = 20
"""With fewer rows than this beyond what is fitted, a perfect fit is no evidence."""
UNEXPLAINED, UNEXPLAINED_BY_ROUNDING = 1e-4, 0.1
"""Variables give the target away if they leave less than this share of its variance."""
MOST_ROWS = 5000
OWN_OUTPUT = re.compile(r"(?:.*_)?(predicted|residual|lower|upper)", re.IGNORECASE)

Leak = tuple[list[str], str]
"""Some fields, and how they give the target away."""


def _is_constant_within(groups: np.ndarray, target: np.ndarray, is_class: bool) -> bool:
    """Whether the features of each group share one target, in more cases than chance could explain."""
    _, firsts, group_of = np.unique(groups, return_index=True, return_inverse=True)
    repeated = np.delete(target, firsts)
    if len(repeated) < LEAST_SPARE_ROWS or (is_class and len(repeated) - stats.mode(repeated).count < 5):
        return False
    misses = target - target[firsts][group_of]
    return bool(not misses.any() and repeated.std() > 0)


def _alone(name: str, values: np.ndarray, target: np.ndarray, is_class: bool) -> Iterator[Leak]:
    if len(values) < LEAST_SPARE_ROWS or not (values.std() and target.std()):
        return
    if not is_class:
        if 1 - np.corrcoef(stats.rankdata(values), stats.rankdata(target))[0, 1] ** 2 < UNEXPLAINED:
            yield [name], "puts the features in the same order as the target"
        return
    sizes = np.unique(target, return_counts=True)[1]
    order = np.argsort(values, kind="stable")
    changes = np.flatnonzero(np.diff(target[order]))
    if len(changes) == len(sizes) - 1 and np.diff(values[order])[changes].all() and sizes.sum() - sizes.max() >= 5:
        yield [name], "has a range of values for each class, with no exception"


def _rounding_variance(values: np.ndarray) -> float:
    """The variance that rounding adds to values with so few decimals as these."""
    exact = (decimals for decimals in range(4) if np.allclose(values, values.round(decimals), rtol=1e-7, atol=1e-9))
    return 100.0 ** -next(exact, np.inf) / 12


def _exact_terms(values: np.ndarray, target: np.ndarray) -> list[int]:
    """The columns of which the target is a weighted sum, if there are such."""
    columns = np.flatnonzero(np.isfinite(values).mean(axis=0) > 0.5)
    rows = np.isfinite(values[:, columns]).all(axis=1) & np.isfinite(target)
    if not len(columns) or rows.sum() < len(columns) + LEAST_SPARE_ROWS or not target[rows].std():
        return []
    values, target = values[np.ix_(np.flatnonzero(rows), columns)], target[rows]
    design = linear.with_intercept(values - values.mean(axis=0))
    weights = linear.least_squares(design, target)[:, 0]
    errors = (target - design @ weights) * np.sqrt(len(target) / (len(target) - design.shape[1]))
    sizes = np.abs(weights[1:]) * values.std(axis=0) / target.std()
    terms = [index for index in np.argsort(-sizes) if sizes[index] > min(0.05, sizes.max() / 2)]
    # A few huge values can explain nearly all of a variance, so the ordinary ones must fit as well.
    typical = stats.median_abs_deviation(target) or target.std()
    exact = errors.var() < UNEXPLAINED * target.var() and np.median(np.abs(errors)) < np.sqrt(UNEXPLAINED) * typical
    # Shares that were rounded one by one miss their total by that much.
    if not exact and _rounding_variance(target) and errors.var() < UNEXPLAINED_BY_ROUNDING * target.var():
        added = np.flatnonzero(np.abs(np.abs(weights[1:]) - 1) < 0.15)
        rounding = sum(map(_rounding_variance, [target, *values.T[added]]))
        exact = len(terms) > 1 and set(terms) <= set(added) and errors.var() < 1.3 * rounding
    return columns[terms].tolist() if exact else []


def _together(fields: list[str], values: np.ndarray, target: np.ndarray) -> Iterator[Leak]:
    with np.errstate(divide="ignore", invalid="ignore"):
        forms = [(values, target), (np.log(values), np.log(target)), (np.log(values), target)]
    for (terms, wanted), kind in zip(forms, ("sum or difference", "product or ratio", "logarithm")):
        if found := _exact_terms(terms, wanted):
            yield [fields[index] for index in found], f"can be turned into the target exactly, as a {kind}"


def _unexplained(values: np.ndarray, categories: dict[str, np.ndarray], observed: np.ndarray) -> np.ndarray:
    """What a regression on these quantities and categories leaves of the target."""
    indicators = [labels[:, None] == np.unique(labels)[:100] for labels in categories.values()]
    terms = np.hstack([np.nan_to_num(z_scores(values)), *indicators])
    return observed - linear.apply(linear.ridge(terms, observed[:, None])[0], terms)[:, 0]


def _is_earlier_result(kind: str, values: np.ndarray, observed: np.ndarray, unexplained: np.ndarray) -> bool:
    """Whether a field with the name of one of our results behaves as that result would for this target."""
    rows = ~np.isnan(values)
    if rows.sum() < LEAST_SPARE_ROWS or not values[rows].std():
        return False
    values, observed = values[rows], observed[rows]
    fit, below = (
        stats.linregress(values, unexplained[rows] if kind == "residual" else observed),
        (values <= observed).mean(),
    )
    in_place = {
        "predicted": abs(values.mean() - observed.mean()) < observed.std() / 4,
        "residual": abs(values.mean()) < observed.std() / 4,
        "lower": 0.7 < below < 1,
        "upper": 0 < below < 0.3,
    }
    return bool(in_place[kind] and fit.pvalue < 0.01 and 0.5 < fit.slope < 2)


def _made_from_it(
    fields: list[str], values: np.ndarray, categories: dict[str, np.ndarray], observed: np.ndarray, target: Target
) -> Iterator[Leak]:
    """Fields that this plugin made from the same target, by their names and their values."""
    for name in fields:
        if f"_{name}".casefold().endswith(f"_lag_{target.name}".casefold()):
            yield [name], "is its spatial lag, through which each feature's value comes back from its neighbours"
    kinds = {name: found[1].lower() for name in [*fields, *categories] if (found := OWN_OUTPUT.fullmatch(name))}
    if target.classes:
        endings = tuple(f"_prob_{slug(label)}" for label in target.classes)
        earlier = [name for name in fields if f"_{name}".casefold().endswith(endings)]
        earlier += [
            name for name, labels in categories.items() if name in kinds and set(labels) <= {"", *target.classes}
        ]
    else:
        columns = {name: column for name, column in zip(fields, values.T) if name in kinds}
        left = (
            _unexplained(values[:, [name not in kinds for name in fields]], categories, observed)
            if columns
            else observed
        )
        earlier = [name for name, column in columns.items() if _is_earlier_result(kinds[name], column, observed, left)]
    if earlier:
        yield earlier, "came from predicting it before"


def _leaks(
    fields: list[str], values: np.ndarray, categories: dict[str, np.ndarray], observed: np.ndarray, target: Target
) -> Iterator[Leak]:
    is_class, constant = bool(target.classes), "has one value of the target for each of its own"
    yield from _made_from_it(fields, values, categories, observed, target)
    if not is_class and fields:
        yield from _together(fields, values, observed)
    for name, column in zip(fields, values.T):
        rows = ~np.isnan(column)
        yield from _alone(name, column[rows], observed[rows], is_class)
        if is_class and _is_constant_within(column[rows], observed[rows], is_class) and len(set(column[rows])) <= 100:
            yield [name], constant
    for name, labels in categories.items():
        rows = labels != ""
        if _is_constant_within(labels[rows], observed[rows], is_class):
            yield [name], constant


def refuse_leaks(
    layer: str,
    fields: list[str],
    values: np.ndarray,
    categories: dict[str, np.ndarray],
    observed: np.ndarray,
    target: Target,
) -> None:
    """Raise if some variables give the target away. The arrays have a row for each known feature."""
    rows = slice(None, None, len(observed) // MOST_ROWS + 1)
    sampled = {name: labels[rows] for name, labels in categories.items()}
    for names, reason in _leaks(fields, values[rows], sampled, observed[rows], target):
        subject = "gives" if len(names) == 1 else "together give"
        raise InputError(
            f"In layer '{layer}', {listed(names)} {subject} the target '{target.name}' away: "
            f"{'it' if len(names) == 1 else 'they'} {reason}. The score would mean nothing. Leave "
            f"{'it' if len(names) == 1 else 'them'} out of FIELDS or, if such values really are known where the "
            "target isn't, turn CHECK_LEAKS off."
        )
