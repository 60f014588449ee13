"""The settings of scaling, and of `prepare`."""

from __future__ import annotations

from dataclasses import dataclass

from ..runtime.options import Options, documented, setting


@dataclass(frozen=True)
class ScalingOptions(Options):
    transform: str = setting(
        "Z-scores",
        "Transform and scaling",
        "Z-scores, as in the paper. Log: z-scores of log(1 + x), for skewed values. IHS: the inverse hyperbolic sine "
        "scaled to 0..1, as in the UK's output area classifications. None: the values as they are.",
        choices=("Z-scores", "Log", "IHS", "None"),
    )
    variable_weights: str = setting(
        "", "Weights of variables", "Such as density=2;age_*=0.5. A weight of 2 counts a variable twice."
    )
    tame_extremes: bool = setting(
        True,
        "Pull in extreme areas",
        "An area far beyond all the rest is treated as the most extreme of them, so that it can't take a class for "
        "itself or flatten a variable. The output's own values are unchanged.",
    )


@documented
@dataclass(frozen=True)
class PrepareOptions(Options):
    """What you can say about the columns of census tables. Each setting takes names, patterns and ranges.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.PrepareOptions.of(denominators="age_*=persons", exclude="notes").exclude
    'notes'
    """

    denominators: str = setting(
        "",
        "Denominators",
        "Your own rules for what each count is a share of, such as age_*=persons;owned,rented=households. For counts "
        "that add up to their own total, write owned,rented=sum. Leave this blank to have the totals found for you.",
        main=True,
    )
    unchanged: str = setting(
        "",
        "Columns that stay as they are",
        "Columns that are variables already, such as density;median_*. Most rates, densities and medians are "
        "recognised without this.",
    )
    exclude: str = setting("", "Columns to leave out", "Columns that you don't want, such as notes;*_2011.")
    bands: str = setting(
        "",
        "Bands",
        "Adds columns together into one variable, such as children=age_0,age_5,age_10;older=age_65..age_90. Two dots "
        "take in every column from the first to the last.",
    )
