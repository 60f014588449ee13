"""The report of `prepare`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..runtime.feedback import listed
from ..tables.census.preparation import Preparation
from ..tables.census.screening import Screening
from ..tables.data import Columns
from .page import Page

SKEWED, CORRELATED = 2, 0.9
MOST_PAIRS = 100


def variables_report(
    layer: str,
    prepared: Preparation,
    found: Screening,
    decisions: Columns,
    figures: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> bytes:
    variables = prepared.variables
    names = [v.name if v.name.endswith(v.title) else f"{v.name} ({v.title})" for v in variables]
    page = Page(f"Variables for {layer}", "The percentages are unscaled. Classify does the transforming and scaling.")
    page.headlines(
        {
            "areas": len(variables[0].values),
            "variables": len(names),
            "after pruning": found.pruned.count(""),
            "areas with gaps": figures["INCOMPLETE"],
        }
    )

    def findings(title: str, advice: str, head: list[str], rows: list[list[Any]], *, folded: bool = False) -> None:
        page.section(title, advice if rows else "None.")
        if rows:
            page.table(head, rows, folded=f"See all {len(rows):,}" if folded and len(rows) > 12 else "")

    if prepared.joins:
        rows = [
            [j.name, j.key, *(f"{len(c):,}: {listed(c, 3)}" if c else 0 for c in (j.unmatched_areas, j.unmatched_rows))]
            for j in prepared.joins
        ]
        findings("Tables", "", ["Table", "Joined on", "Areas not in it", "Codes that match no area"], rows)
    undivided = np.flatnonzero(decisions["denominator"] == "")
    findings(
        "Columns that weren't divided",
        "A total is kept as a field, and a value stays as it is. A count with no clear total is no variable.",
        ["Column", "Table", "Role", "Why"],
        [[decisions[key][row] for key in ("description", "table", "role", "reason")] for row in undivided],
        folded=True,
    )
    findings(
        "Pruned variables",
        "The result PRUNED_FIELDS lists the variables without these, and is usually the better list to classify on.",
        ["Variable", "Why"],
        [[name, reason] for name, reason in zip(names, found.pruned) if reason],
        folded=True,
    )
    findings(
        "Skewed variables",
        f"With skewness beyond ±{SKEWED}, a few areas dominate a variable. The Log or IHS transform tempers that.",
        ["Variable", "Skewness"],
        [[names[i], found.skews[i]] for i in np.argsort(-np.abs(found.skews)) if abs(found.skews[i]) > SKEWED],
        folded=True,
    )
    findings(
        "Near-constant variables",
        "These hardly differ between areas, and scaling will magnify their noise. Consider leaving them out.",
        ["Variable", "Mean", "Standard deviation", "Areas at the median, %"],
        [
            [names[i], found.means[i], found.spreads[i], 100 * found.at_median[i]]
            for i in np.flatnonzero(found.near_constant)
        ],
    )
    strengths = np.abs(np.triu(found.correlations, 1))
    pairs = sorted(np.argwhere(strengths >= CORRELATED).tolist(), key=lambda pair: -strengths[tuple(pair)])
    findings(
        "Highly correlated variables",
        f"{len(pairs):,} pairs correlate beyond ±{CORRELATED}, and count one thing twice. Consider dropping one.",
        ["Variable", "With", "r"],
        [[names[i], names[j], found.correlations[i, j]] for i, j in pairs[:MOST_PAIRS]],
        folded=True,
    )
    totals = [total.title if (total := variable.columns[0].total) else "(unchanged)" for variable in variables]
    tables = [variable.columns[0].table for variable in variables]
    findings(
        "All variables",
        "",
        ["Variable", "From", "Per cent of", "Mean", "Standard deviation", "Missing"],
        [list(row) for row in zip(names, tables, totals, found.means, found.spreads, found.missing)],
    )
    return page.render(settings)
