"""The settings of `similar`."""

from __future__ import annotations

from dataclasses import dataclass

from ..runtime.options import Options, documented, setting
from .options import Learning


@documented
@dataclass(frozen=True)
class SimilarOptions(Options):
    """How look-alikes are ranked.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.SimilarOptions(count=5, exclude_within=2000).match
    'Their average'
    """

    count: int = setting(
        20,
        "Number of look-alikes",
        "Every feature gets a rank. This many of the best are highlighted on the map and described in the report.",
        least=1,
        main=True,
    )
    exclude_within: float = setting(
        0.0,
        "Leave out features this near an example (metres)",
        "Neighbours are often alike simply because they are neighbours. A feature whose centre is within this "
        "distance of an example's centre gets no rank.",
        least=0,
    )
    spacing: float = setting(
        0.0,
        "Least distance between look-alikes (metres)",
        "A feature that is this near a better look-alike gets no rank, so that the list is of separate places. Try "
        "500 for streets, where the lines of one neighbourhood would otherwise fill the list.",
        least=0,
    )
    match: str = setting(
        "Their average",
        "With several examples, match",
        "'Their average' finds features like the examples as a group. 'Any one' finds features like any single "
        "example, which is better when the examples are of different kinds.",
        choices=("Their average", "Any one"),
    )
    same_units: bool = setting(
        False,
        "The two layers use the same units",
        "A variable that is many times larger in one layer than in the other is refused, unless you tick this.",
    )
    learning: Learning = Learning()
