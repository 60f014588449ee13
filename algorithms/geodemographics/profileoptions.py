"""The settings of `profile`, and the fields that it looks for."""

from __future__ import annotations

from dataclasses import dataclass

from ..runtime.options import Options, documented, setting


def misfit_field(class_field: str) -> str:
    """The field of misfits that `classify` writes beside its top tier, under the same prefix."""
    return class_field.removesuffix("class") + "misfit"


@documented
@dataclass(frozen=True)
class ProfileOptions(Options):
    """The settings of `profile`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.ProfileOptions(title="Library members", weights="Counts").weights
    'Counts'
    """

    title: str = setting("", "Title of the report", "If this is blank, the title is made from the layers' names.")
    weights: str = setting(
        "Auto",
        "What the weights are",
        "Counts means that a row of the list stands for that many records. Amounts means that it is one record of that "
        "size, such as a customer's spending, which gives wider intervals. Auto takes whole numbers, one to an area, "
        "as counts, and anything else as amounts.",
        choices=("Auto", "Counts", "Amounts"),
    )
