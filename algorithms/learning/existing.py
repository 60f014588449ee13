"""Describes a classification that is already in a layer, whoever made it, under the names that it now has."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..runtime.feedback import InputError, listed
from ..tables.categories import Classes, natural_order
from ..tables.data import Categories, Features
from ..tables.fieldlists import match
from .description import Tier, describe_tiers
from .legend import Legend, read_legends
from .modelfile import ModelFile, reading


def tier_codes(features: Features, field: str, rows: np.ndarray) -> dict[str, np.ndarray]:
    """The codes in a class field, and in those of the tiers below it: `field`_2 and `field`_3, if they nest in it."""
    classes = Classes.of(features, field, rows)
    codes = {field: np.array(classes.names)[classes.labels]}
    above = codes[field].tolist()
    for tier in (2, 3):
        lower = match(f"{field}_{tier}", list(features.text))
        values = [features.text[lower][row] for row in rows.tolist()] if lower else []
        if not lower or [value[:-1] for value in values] != above:
            break
        codes[lower], above = np.array(values), values
    return codes


def model_legends(path: str, field: str, codes: Sequence[str]) -> tuple[list[str], list[Legend]]:
    """A model's variables, and the legends of its tiers. The `codes` in the class field must be the model's."""
    file = ModelFile.load(path)
    if "classes" not in file.facts or file.kind == "prediction":
        raise InputError(f"'{Path(path).name}' is a {file.kind} model. MODEL needs the one that made the classes.")
    with reading():
        fields, legends = [str(name) for name in file.facts.get("fields", [])], read_legends(file.facts)
    if strange := [code for code in codes if re.sub(r"(?<=\d)[a-z]\d?$", "", code) not in legends[0].codes]:
        raise InputError(
            f"Field '{field}' has the classes {listed(strange)}, which '{Path(path).name}' doesn't. Choose the model "
            "that made these classes, or leave MODEL blank."
        )
    return fields, legends


def _names_in_field(features: Features, field: str) -> dict[str, str]:
    """The names in the field beside a class field, for the classes that have just one."""
    beside = match(f"{field}_name", list(features.text))
    names: dict[str, set[str]] = {}
    for code, name in set(zip(features.text[field], features.text[beside])) if beside else ():
        names.setdefault(code, set()).update([name] if name else [])
    return {code: found.pop() for code, found in names.items() if len(found) == 1}


def _known_legend(
    features: Features, field: str, codes: list[str], legends: Sequence[Legend], style: Categories | None
) -> Legend:
    """The names and colours that the user has for a field's classes. A class with no name has a blank one.

    A name that the user saved in the model comes first, and then one in the layer's style or in its field of names
    that differs from the model's. A code that is itself a name, such as 'Urban elites', needs no other.
    """
    saved = {code: (legend, place) for legend in legends for place, code in enumerate(legend.codes)}
    styled = {str(value): at for at, value in enumerate(style.values)} if style and style.column == field else {}
    written, names, colours = _names_in_field(features, field), [], []
    for code in codes:
        name, colour, given = "", "", None
        if code in saved:
            legend, place = saved[code]
            name, colour, given = legend.names[place], legend.colours[place], legend.given[place]
        label = ""
        if style and code in styled:
            label, colour = style.labels[styled[code]].removeprefix(f"{code}: "), style.colours[styled[code]]
        later = [each for each in (label, written.get(code, "")) if each not in ("", code, name)]
        name = later[0] if later and not given else name
        names.append(name or (code if re.search(r"[^\W\d_]{4}", code) else ""))
        colours.append(colour)
    return Legend(names, colours, codes, [True] * len(codes))


def describe_existing(
    features: Features,
    codes: Mapping[str, np.ndarray],
    rows: np.ndarray,
    fields: Sequence[str],
    population: np.ndarray | None,
    legends: Sequence[Legend] = (),
    style: Categories | None = None,
) -> list[Tier]:
    """The tiers whose `codes` the layer's `rows` have. A class that has no name yet is named from the `fields`."""
    saved = [
        _known_legend(features, field, natural_order(set(column.tolist())), legends, style)
        for field, column in codes.items()
    ]
    if not fields:
        saved = [dataclasses.replace(s, names=[n or c for n, c in zip(s.names, s.codes)]) for s in saved]
    titles = [features.aliases.get(name, name) for name in fields]
    return describe_tiers(codes, features.matrix(fields, rows), fields, titles, population, saved=saved)
