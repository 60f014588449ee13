"""The settings of `change`, and the fields that it looks for."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..runtime.options import Options, documented, setting
from ..tables.fieldlists import match

FIXED, REFITTED = "Kept from one model", "Made afresh each year"


def certainty_field(class_field: str, fields: Sequence[str]) -> str | None:
    """The field that says how certain the classes in a class field are, such as r2_certainty beside r2_class."""
    parts = re.fullmatch("(.*)class", class_field, re.IGNORECASE)
    return match(f"{parts[1]}certainty", fields) if parts else None


@documented
@dataclass(frozen=True)
class ChangeOptions(Options):
    """How two years' classes are compared.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.ChangeOptions(firmness=0.3).pair_classes
    'Auto'
    """

    definitions: str = setting(
        "Auto",
        "The classes' definitions were",
        "This decides which question the changes answer. Auto reads it from layers that Spatial GNN wrote: 'Apply a "
        "model' keeps the definitions, and 'Classify areas' makes them afresh.",
        choices=("Auto", FIXED, REFITTED),
    )
    pair_classes: str = setting(
        "Auto",
        "Pair the two years' classes",
        "'By code' takes class 3 to be the same class in both years. 'By shared areas' pairs each class with the one "
        "that most of its areas went to, for classifications that were numbered separately. Auto goes by code where "
        "the years share codes, and stops if the codes seem to have changed their meaning.",
        choices=("Auto", "By code", "By shared areas"),
    )
    firmness: float | None = setting(
        None,
        "Least firmness of a firm change",
        "Firmness runs from 0 to 1, and says how clearly an area belonged to its old class and belongs to its new "
        "one. If this is blank, it is 0.2 where firmness comes from the variables, and 0.5 where it comes from "
        "fields of certainty.",
        kind=float,
        least=0,
        most=1,
    )
    same_units: bool = setting(
        False,
        "The two years use the same units",
        "A variable that is many times larger in one year than in the other is refused, unless you tick this.",
    )
