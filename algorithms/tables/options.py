"""The settings of scaling, and of `prepare`."""

from __future__ import annotations

from dataclasses import dataclass

from ..runtime.options import Options, setting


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


@dataclass(frozen=True)
class PrepareOptions(Options):
    denominators: str = setting(
        "",
        "Denominators",
        "Rules such as age_*=persons;owned,rented=households. Counts with no rule here or in the lookup are divided "
        "by their own table's total.",
        main=True,
    )
    unchanged: str = setting(
        "", "Fields that stay as they are", "Rates, densities and medians, by name or pattern: density;median_*."
    )
