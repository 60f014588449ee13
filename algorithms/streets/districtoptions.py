"""The settings of `districts`."""

from __future__ import annotations

from dataclasses import dataclass

from ..runtime.options import Options, documented, setting

CLASS, CLASS_NAME = "class", "class_name"
"""The names under which each feature's class, and that class's name, are passed among a layer's text."""


@documented
@dataclass(frozen=True)
class DistrictOptions(Options):
    """The settings of `districts`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.DistrictOptions(least_area=50.0).least_area
    50.0
    """

    least_area: float = setting(
        25.0,
        "Least size of a district, in hectares",
        "A smaller patch joins the district with which it shares the longest border. 25 hectares is a square of "
        "500 m. Raise it for fewer and larger districts.",
        least=0,
        main=True,
    )
