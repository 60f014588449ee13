"""The job behind `profile`."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..geodemographics.profileoptions import ProfileOptions, misfit_field
from ..geodemographics.profiling import Base, ListProfile, MakeUp
from ..geodemographics.records import Placed, find_keys, place_by_code, place_by_location
from ..graphs.places import Places
from ..learning.description import Tier, profiles_table
from ..learning.existing import describe_existing, model_legends, tier_codes
from ..learning.profiles import Profiles
from ..runtime.feedback import InputError, log, stage
from ..tables.arrays import as_features
from ..tables.categories import Classes, with_text
from ..tables.data import Categories, Columns, Features, Figure, Grades, Result, Table, spread
from ..tables.fieldlists import match, require
from ..tables.palettes import DIVERGING
from ..tables.variables import require_values

GAP_STYLE = Grades(
    ["gap_z"],
    [[-2.0, -1.0, 1.0, 2.0]],
    [*DIVERGING[:2], "#f0e9d2", *DIVERGING[3:]],
    [
        "Far fewer than expected",
        "Fewer than expected",
        "About as expected",
        "More than expected",
        "Far more than expected",
    ],
)


def profile(
    features: Any,
    class_field: str,
    options: ProfileOptions = ProfileOptions(),
    *,
    population: str | None = None,
    fields: Sequence[str] | None = None,
    records: Any = None,
    weight_field: str | None = None,
    list_key: str | None = None,
    id_field: str | None = None,
    group_field: str | None = None,
    model: str | None = None,
    style: Categories | None = None,
) -> Result:
    """Describe any classification, and find which of its classes a list of customers or incidents comes from.

    A class's index is 100 times its share of the list over its share of the population, so 100 is the rate of the
    whole base. Its 95% interval is Wilson's for the share of the list, and takes the records to be independent.
    Areas with no class or with a missing population are outside the base, and so are the records in them.

    Parameters
    ----------
    features : GeoDataFrame or Features
        The areas.
    class_field : str
        The field that holds the classes. Names are taken from a field of the same name ending in ``_name``.
    options : ProfileOptions, optional
        The report's title, and what the weights are.
    population : str, optional
        The field that counts each area's people. Without it, each area counts as one.
    fields : sequence of str, optional
        The variables to profile. By default they are all the layer's numbers that no other argument names.
    records : GeoDataFrame, DataFrame or Features, optional
        The list: points in any CRS, or a table of area codes.
    weight_field : str, optional
        The list's field of weights.
    list_key, id_field : str, optional
        The fields of area codes, in the list and in the areas. For a list with no geometry they are looked for.
    group_field : str, optional
        The field that says which ward or district each area is in.
    model : str, optional
        The path of the model file that made the classes, for their names and for which variables were its inputs.
    style : Categories, optional
        The layer's legend in QGIS, whose labels and colours are used. The tool passes this.

    Returns
    -------
    Result
        ``tables["OUTPUT"]`` has a row for each class: ``class``, ``name``, ``areas``, ``population``, ``count``,
        ``share``, ``index``, ``index_low``, ``index_high`` and ``population_share``. ``AREAS`` has each area's
        ``actual`` and ``expected`` count, ``PROFILES`` each class's mean of each variable, ``GROUPS`` each group's
        make-up, ``GAINS`` the gains curve, and ``PORTRAITS`` the pen portraits. The figures count the records by what
        became of them, and include ``GINI``, which is 0 if every class has the same rate and approaches 1 as the list
        gathers in classes that have few people.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> areas = sg.layer([None] * 3, numbers={"people": [100, 100, 200]}, text={"code": "ABC", "class": "122"})
    >>> members = sg.layer([None] * 4, text={"code": "AABC"})
    >>> result = sg.profile(areas, "class", population="people", records=members)
    >>> result.tables["OUTPUT"].columns["index"].round().tolist()
    [200.0, 67.0]
    """
    features = with_text(as_features(features), [class_field, misfit_field(class_field), id_field, group_field])
    class_field = require(class_field, list(features.text), features.name)
    population = population and require(population, list(features.numbers), features.name)
    classes = Classes.of(features, class_field, np.arange(len(features)))
    rows = np.flatnonzero(classes.labels >= 0)
    if unclassified := len(features) - len(rows):
        log.warning(f"Features with no class in '{class_field}' are left out: {unclassified:,} of {len(features):,}.")
    people = features.matrix([population], rows)[:, 0] if population else None

    inputs, legends = model_legends(model, class_field, classes.names) if model else ([], [])
    variables = [name for name in features.numbers if name != population]
    if fields is not None:
        named = [require(name, list(features.numbers), features.name) for name in fields]
        variables = [name for name in variables if name in named or match(name, inputs)]
    require_values(features.matrix(variables, rows), variables, features.name)
    main = [name for name in variables if match(name, inputs)] or variables
    if absent := [name for name in inputs if not match(name, variables)]:
        log.warning(f"The layer lacks {len(absent):,} of the model's variables, so they aren't in the profiles.")
    tiers = describe_existing(features, tier_codes(features, class_field, rows), rows, main, people, legends, style)
    top, others = tiers[0], None
    if extra := [name for name in variables if name not in main]:
        titles = [features.aliases.get(name, name) for name in extra]
        means = Profiles.of(features.matrix(extra, rows), top.labels, len(top.legend), extra, titles, people)
        others = dataclasses.replace(top, profiles=means)

    base = Base(rows, top.labels, np.ones(len(rows)) if people is None else people, len(top.legend))
    places, listed = Places.of(features) if len(features.shapes.wkb) else None, None
    if records is not None:
        if people is None:
            log.warning("There is no POPULATION, so the index compares records per area, and not per person.")
        records = with_text(as_features(records), [list_key])
        with stage(0.1, 0.9):
            placed = _place(records, features, places, base, list_key, id_field)
        listed = ListProfile.of(records, weight_field, options.weights, placed, base, len(features))
    group_field = group_field and require(group_field, list(features.text), features.name)
    make_up = MakeUp.of(features, group_field, base, listed) if group_field else None

    tables = {
        "OUTPUT": Table(_class_columns(top, listed)),
        "AREAS": _areas_table(top, base, listed, len(features)),
        "PROFILES": profiles_table([*tiers, others] if others else tiers),
        "PORTRAITS": Table(
            {
                "code": np.concatenate([tier.legend.codes for tier in tiers]),
                "portrait": np.concatenate([tier.portraits for tier in tiers]),
            }
        ),
    }
    if make_up:
        tables["GROUPS"] = Table(make_up.columns(top))
    if listed:
        order, (x, y) = listed.penetration.order, listed.penetration.gains.T
        tables["GAINS"] = Table({"class": np.array(top.legend.values)[order], "population_share": x, "share": y})

    def report() -> bytes:
        from ..reports.profile import Profiled, profile_report

        chosen = {"CLASS_FIELD": class_field, "POPULATION": population, "FIELDS": ";".join(variables)}
        chosen |= {"WEIGHT_FIELD": weight_field, "GROUP_FIELD": group_field}
        flags = match(misfit_field(class_field), list(features.text))
        misfit = np.isin(features.text[flags], ["1", "True"])[rows] if flags else None
        found = Profiled(options.title, features, places, base, tiers, others, listed, GAP_STYLE, make_up, misfit)
        return profile_report(found, chosen | options.flat())

    figures: dict[str, Figure] = {"CLASS_COUNT": len(top.legend), "UNCLASSIFIED": unclassified}
    return Result(tables, {}, figures | (_list_figures(listed) if listed else {}), report)


def _place(
    records: Features, areas: Features, places: Places | None, base: Base, list_key: str | None, id_field: str | None
) -> Placed:
    if len(records.shapes.wkb) and not list_key:
        if places is None:
            raise InputError(f"Layer '{areas.name}' has no geometry. Join the list by LIST_KEY and ID_FIELD instead.")
        return place_by_location(records, areas, places, base.places(len(areas)) >= 0)
    keys = [require(list_key, list(records.text), records.name)] if list_key else list(records.text)
    ids = [require(id_field, list(areas.text), areas.name)] if id_field else list(areas.text)
    key, field = (keys[0], ids[0]) if list_key and id_field else find_keys(records, keys, areas, ids)
    return place_by_code(records, key, areas, field)


def _class_columns(tier: Tier, listed: ListProfile | None) -> Columns:
    profiles, blank = tier.profiles, np.full(len(tier.legend), np.nan)
    found = listed.penetration if listed else None
    return {
        "class": np.array(tier.legend.values),
        "name": np.array(tier.legend.names),
        "areas": profiles.sizes,
        "population": blank if profiles.population is None else profiles.population,
        "count": found.counts if found else blank,
        "share": found.shares if found else profiles.shares,
        "index": found.index if found else blank,
        "index_low": found.low if found else blank,
        "index_high": found.high if found else blank,
        "population_share": profiles.shares,
    }


def _areas_table(tier: Tier, base: Base, listed: ListProfile | None, row_count: int) -> Table:
    if listed is None:
        labels = tier.legend.labels
        columns = spread({"class_label": np.array(labels)[base.labels]}, base.rows, row_count)
        return Table(columns, extends=True, style=Categories("class_label", labels, labels, tier.legend.colours))
    columns = {
        "actual": listed.actual,
        "expected": listed.expected,
        "unmet": listed.expected - listed.actual,
        "gap_z": listed.gaps,
        "index": listed.penetration.index[base.labels],
    }
    aliases = {"unmet": "Expected less actual", "gap_z": "Actual less expected, in standard errors"}
    return Table(spread(columns, base.rows, row_count), extends=True, style=GAP_STYLE, aliases=aliases)


def _list_figures(listed: ListProfile) -> dict[str, Figure]:
    found = listed.penetration
    return {
        "RECORDS": listed.records,
        "MATCHED": listed.matched,
        "UNMATCHED": listed.unmatched,
        "OUTSIDE_BASE": listed.outside_base,
        "UNWEIGHTED": listed.unweighted,
        "ON_BORDER": listed.on_border,
        "GINI": found.gini,
        "CHANCE_GINI": found.chance_gini,
        "P_VALUE": found.p,
        "TOP_FIFTH": found.top_fifth,
    }
