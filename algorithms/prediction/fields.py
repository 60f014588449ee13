"""Decides whether each field is a quantity or a category, and reads it as that."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Sequence

import numpy as np

from ..graphs.options import ID
from ..runtime.feedback import InputError, listed
from ..tables.data import Features
from ..tables.fieldlists import require, split
from ..tables.numerals import NumberOptions, is_missing, mostly_numbers, numbers_in
from .options import VariableOptions

CLASS_NAME = re.compile(
    r"(.*[_ ])?((sub)?class|cluster|category|type|code|cd|zip|(zip|post)code|fips|zone|district|region|landuse)(_?\d)?",
    re.IGNORECASE,
)
DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?|NaT")
MOST_CODES = 100
"""Whole numbers in a text field are codes up to this many different ones, and beyond it if all are of one length."""


def are_whole(texts: Iterable[str]) -> bool:
    return all(text.lstrip("-").isdecimal() for text in texts)


def _are_dates(texts: Sequence[str]) -> bool:
    return any(texts) and all(DATE.fullmatch(text) for text in texts if text)


def is_category(features: Features, name: str, codes: NumberOptions, *, types_tell: bool = True) -> bool:
    """Whether a field holds words, or whole numbers that stand for classes.

    Those are known by the field's name, by leading zeros or, if `types_tell`, by being few and stored as text.
    """
    if name not in features.numbers and not mostly_numbers(features.text[name], codes):
        return not _are_dates(labels_in(features, name, codes))
    if name in features.numbers and not CLASS_NAME.fullmatch(name):
        return False
    labels = [label for label in labels_in(features, name, codes) if label]
    different = set(labels)
    if not different or not are_whole(different):
        return False
    if any(len(label) > 1 and label.startswith("0") for label in different):
        return True
    if CLASS_NAME.fullmatch(name):
        return 2 * len(different) <= len(labels) or name not in features.numbers
    few = len(different) <= MOST_CODES or len({len(label) for label in different}) == 1
    return types_tell and few and 4 * len(different) <= len(labels)


def labels_in(features: Features, name: str, codes: NumberOptions) -> list[str]:
    """A field's values as the names of categories, with "" where there is none."""
    if name in features.numbers:
        return [f"{value:.15g}" if value == value else "" for value in numbers_in(features, name, codes).tolist()]
    absent = {text for text in set(features.text[name]) if is_missing(text, codes)}
    return ["" if text in absent else text for text in features.text[name]]


def quantities_in(features: Features, name: str, codes: NumberOptions) -> np.ndarray:
    """A field's values as numbers. A date is its year, with a fraction."""
    if name not in features.numbers and _are_dates(texts := labels_in(features, name, codes)):
        try:
            days = np.array([text[:10] or "NaT" for text in texts], "datetime64[D]")
        except ValueError as error:
            raise InputError(f"Field '{name}' of '{features.name}' has a date that doesn't exist: {error}.") from error
        return 1970 + (days - np.datetime64("1970-01-01")) / np.timedelta64(1, "D") / 365.2425
    return numbers_in(features, name, codes)


def names_in(features: Features) -> list[str]:
    return [name for name in dict.fromkeys([*features.numbers, *features.text]) if name != ID]


def find_categories(
    features: Features, names: Sequence[str], options: VariableOptions, codes: NumberOptions
) -> list[str]:
    """Those of `names` that are categories: by the user's word, or else by `is_category`."""
    categories, quantities = (split(typed, names, "FIELDS") for typed in (options.categories, options.quantities))
    if both := [name for name in categories if name in quantities]:
        raise InputError(f"{listed(both)} can't be in both CATEGORIES and QUANTITIES. Take it out of one.")
    found = [name for name in names_in(features) if is_category(features, name, codes)]
    # Where even measurements are stored as text, as in a CSV file, being text says nothing about a field.
    if not features.numbers and any(
        name not in found and mostly_numbers(features.text[name], codes) for name in names_in(features)
    ):
        found = [name for name in found if is_category(features, name, codes, types_tell=False)]
    return [name for name in names if name in categories or (name in found and name not in quantities)]


def typed(features: Features, quantities: Sequence[str], categories: Sequence[str], codes: NumberOptions) -> Features:
    """The layer with just these fields and any ids: the quantities as its numbers, and the categories as its text."""
    have = names_in(features)
    numbers = {name: quantities_in(features, require(name, have, features.name), codes) for name in quantities}
    text = {name: labels_in(features, require(name, have, features.name), codes) for name in categories}
    return dataclasses.replace(
        features, numbers=numbers, text=text | {ID: features.text[ID]} if ID in features.text else text
    )
