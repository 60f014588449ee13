"""The report of `prepare`."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..runtime.feedback import listed
from ..tables.moments import z_scores
from .page import Page

if TYPE_CHECKING:
    from ..tables.census import Join, Variable

SKEWED, SAME_SHARE, VARIATION, CORRELATED = 2, 0.9, 0.02, 0.9
MOST_PAIRS = 100


def variables_report(
    layer: str, variables: Mapping[str, Variable], joins: Sequence[Join], settings: Mapping[str, Any]
) -> bytes:
    values = np.array([variable.values for variable in variables.values()]).T
    known = ~np.isnan(values)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")  # a variable with no values has no statistics, and shows dashes
        z, means, spreads = z_scores(values), np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        skews, commonest = (
            np.nanmean(z * z * z, axis=0),
            (values == np.nanmedian(values, axis=0)).sum(axis=0) / known.sum(axis=0),
        )
        z = np.nan_to_num(z)
        squares = (z * z).T @ known
        correlations = np.nan_to_num(np.triu((z.T @ z) / np.sqrt(squares * squares.T), 1))
    names = [name if name.endswith(v.title) else f"{name} ({v.title})" for name, v in variables.items()]

    page = Page(f"Variables for {layer}", "The percentages are unscaled. Classify does the transforming and scaling.")
    page.headlines({"areas": len(values), "variables": len(names), "areas with gaps": int((~known).any(axis=1).sum())})
    if joins:
        page.section("Tables")
        page.table(
            ["Table", "Joined on", "Areas not in it", "Rows that match no area"],
            [
                [
                    j.name,
                    j.key,
                    *(f"{len(c):,}: {listed(c)}" if c else 0 for c in (j.unmatched_areas, j.unmatched_rows)),
                ]
                for j in joins
            ],
        )

    def findings(title: str, advice: str, head: list[str], rows: list[list[Any]]) -> None:
        page.section(title, advice if rows else "None.")
        if rows:
            page.table(head, rows)

    findings(
        "Skewed variables",
        f"With skewness beyond ±{SKEWED}, a few areas dominate a variable. The Log or IHS transform tempers that.",
        ["Variable", "Skewness"],
        [[names[i], skews[i]] for i in np.argsort(-np.abs(skews)) if abs(skews[i]) > SKEWED],
    )
    findings(
        "Near-constant variables",
        "These hardly differ between areas, and scaling will magnify their noise. Consider leaving them out.",
        ["Variable", "Mean", "Standard deviation", "Areas at the median, %"],
        [
            [names[i], means[i], spreads[i], 100 * commonest[i]]
            for i in np.flatnonzero((commonest >= SAME_SHARE) | (spreads <= VARIATION * np.abs(means)))
        ],
    )
    pairs = sorted(
        np.argwhere(np.abs(correlations) >= CORRELATED).tolist(), key=lambda pair: -abs(correlations[tuple(pair)])
    )
    findings(
        "Highly correlated variables",
        f"{len(pairs):,} pairs correlate beyond ±{CORRELATED}, and count one thing twice. Consider dropping one.",
        ["Variable", "With", "r"],
        [[names[i], names[j], correlations[i, j]] for i, j in pairs[:MOST_PAIRS]],
    )
    page.section("All variables")
    page.table(
        ["Variable", "From", "Per cent of", "Mean", "Standard deviation", "Missing"],
        [
            [name, v.table, v.denominator or "(unchanged)", mean, spread, missing]
            for name, v, mean, spread, missing in zip(names, variables.values(), means, spreads, (~known).sum(axis=0))
        ],
    )
    return page.render(settings)
