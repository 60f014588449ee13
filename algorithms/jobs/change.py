"""The job behind `change`: how areas moved between classes from one year to another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..geodemographics.changeoptions import ChangeOptions
from ..geodemographics.drift import CAUSES, rms
from ..geodemographics.transitions import KINDS, Transitions
from ..geodemographics.years import Year, compare_years
from ..graphs.places import Places
from ..tables.arrays import as_features
from ..tables.data import Categories, Figure, Result, Table, spread

COLOURS = ["#eeeee6", "#fdc47d", "#b2182b", "#d6604d"]


def _areas_table(moves: Transitions, cover: np.ndarray, later: np.ndarray) -> Table:
    """`later` has the later label of every row, including those that had no earlier class."""
    count, classed = len(later), np.flatnonzero(later >= 0)
    (before, after), steady = moves.legends, ~moves.changed
    causes = np.where(steady, "", np.array(CAUSES)[moves.drift.causes] if moves.drift else "")
    details = {
        "changed": moves.changed,
        "change": np.array(KINDS)[moves.kinds],
        "firmness": np.where(steady, np.nan, moves.firmness),
        "cause": causes,
        "overlap": 100 * cover,
    }
    columns = {
        **spread({"class_before": np.array(before.values)[moves.labels[0]]}, moves.rows, count),
        **spread({"class_after": np.array(after.values)[later[classed]]}, classed, count),
        **spread(details, moves.rows, count),
    }
    shown = np.unique(moves.kinds).tolist()
    names = [KINDS[kind] for kind in shown]
    style = Categories("change", names, names, [COLOURS[kind] for kind in shown])
    others: dict[str, Any] = {"Class before": before.style("class_before"), "Class after": after.style("class_after")}
    return Table(columns, extends=True, style=style, other_styles=others)


def _figures(moves: Transitions, by_code: np.ndarray, count: int) -> dict[str, Figure]:
    judged, drift = not np.isnan(moves.firmness).all(), moves.drift
    return {
        "MATCHED": len(moves.rows),
        "BY_OVERLAP": int((~by_code[moves.rows]).sum()),
        "UNMATCHED": count - len(moves.rows),
        "CHANGED": int(moves.changed.sum()),
        "CHANGED_SHARE": float(100 * moves.changed.mean()),
        "PEOPLE_SHARE": None if moves.people is None else float(100 * np.average(moves.changed, weights=moves.people)),
        "FIRM": int((moves.kinds == KINDS.index("Firm change")).sum()) if judged else None,
        "NEAR_TIES": int((moves.kinds == KINDS.index("Near tie")).sum()) if judged else None,
        "CITY_SHIFT": float(rms(drift.city)) if drift else None,
        "ABSOLUTE_SHARE": drift.share_changing(net_of_city=False) if drift else None,
        "RELATIVE_SHARE": drift.share_changing(net_of_city=True) if drift else None,
    }


def change(
    before: Any,
    after: Any,
    class_field: str,
    options: ChangeOptions = ChangeOptions(),
    *,
    before_class_field: str | None = None,
    id_field: str | None = None,
    before_id_field: str | None = None,
    fields: Sequence[str] = (),
    population: str | None = None,
    styles: Sequence[Categories | None] = (None, None),
) -> Result:
    """Compare the classes of the same areas in two years.

    Each later area is linked to the earlier year by its code. If it has none there, it takes the class that covered
    most of it. A change is firm if the area was clearly in its old class and is clearly in its new one, and otherwise
    it is a near tie. That is judged from the `fields`, or else from a field ``certainty`` beside each class field.

    Parameters
    ----------
    before, after : GeoDataFrame or Features
        The earlier and the later year's areas, in any CRS. They need no geometry if they share codes.
    class_field : str
        The field that holds the classes, as numbers or text.
    options : ChangeOptions, optional
        How the two years' classes are paired, and how firm a change must be.
    before_class_field, before_id_field : str, optional
        The earlier year's fields, where they have other names than the later year's.
    id_field : str, optional
        The areas' codes. Without it, all areas are linked by overlap.
    fields : sequence of str, optional
        Variables that both years have, usually those that were classified. They give each change's cause.
    population : str, optional
        The later year's field of people, to count them as well as areas.
    styles : pair of Categories, optional
        The names and colours that each layer's legend gives its classes.

    Returns
    -------
    Result
        ``tables["OUTPUT"]`` has, for each later area, ``class_before``, ``class_after``, ``changed``, ``change`` in
        words, its ``firmness`` from 0 to 1, its ``cause``, and the percentage ``overlap`` with its earlier class.
        ``tables["TRANSITIONS"]`` counts the areas that made each move, and ``tables["CLASSES"]`` says how each class
        grew and moved. With `fields`, ``tables["SHIFTS"]`` has the whole city's change in each. The figures include
        ``CHANGED_SHARE``, ``FIRM`` and ``NEAR_TIES``.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> codes = ["a", "b", "c", "d"]
    >>> before = sg.layer([None] * 4, text={"code": codes, "class": ["Rural", "Rural", "Urban", "Urban"]})
    >>> after = sg.layer([None] * 4, text={"code": codes, "class": ["Rural", "Urban", "Urban", "Urban"]})
    >>> sg.change(before, after, "class", id_field="code").figures["CHANGED_SHARE"]
    25.0
    """
    earlier = Year.of(as_features(before), before_class_field or class_field, before_id_field or id_field, styles[0])
    later = Year.of(as_features(after), class_field, id_field or before_id_field, styles[1])
    places, count = Places.of(later.features) if len(later.features.shapes.wkb) else None, len(later.features)
    found = compare_years(earlier, later, places, fields, population, options)
    moves, figures = found.transitions, _figures(found.transitions, found.by_code, count)

    areas = _areas_table(moves, found.cover, later.labels)
    tables = {"OUTPUT": areas, "TRANSITIONS": Table(moves.table()), "CLASSES": Table(moves.classes())}
    if found.shifts:
        tables["SHIFTS"] = Table(found.shifts)

    def report() -> bytes:
        from ..reports.change import change_report

        settings = {"CLASS_FIELD": class_field, "ID_FIELD": id_field, "FIELDS": ";".join(fields)} | options.flat()
        return change_report(found, places, COLOURS, figures, settings)

    return Result(tables, {}, figures, report)
