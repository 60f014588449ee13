"""Fields whose values are classes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..runtime.feedback import InputError
from .data import Features
from .fieldlists import match
from .numerals import NumberOptions, apply_codes, screen_numbers

MOST_CLASSES = 2000


def natural_order(names: Iterable[str]) -> list[str]:
    """Sorted so that 2 comes before 10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda run: run[0].zfill(12), name), name))


@dataclass(frozen=True)
class Classes:
    """A class field: its values in their natural order, and each area's place among them, or -1."""

    names: list[str]
    labels: np.ndarray

    @classmethod
    def of(cls, features: Features, field: str, rows: np.ndarray) -> Classes:
        values = [features.text[field][row] for row in rows.tolist()]
        names = natural_order(set(values) - {""})
        if not names or len(names) > MOST_CLASSES:
            raise InputError(
                f"Field '{field}' has {len(names):,} different values, and a class field needs 1 to {MOST_CLASSES:,}. "
                "Choose the field that holds the classes."
            )
        places = {name: place for place, name in enumerate(names)}
        return cls(names, np.array([places.get(value, -1) for value in values]))


def without_no_data(features: Features, field: str, codes: NumberOptions) -> Features:
    """The layer, with no class where a class field holds a number that stands for no data.

    A class may well be numbered 99, or -1 for noise, so only a number such as -999 is refused if it isn't listed.
    """
    cells = features.text[field]
    numerals = [cell for cell in dict.fromkeys(cells) if re.fullmatch(r"-?\d+", cell)]
    values = apply_codes(np.array(numerals, float), codes)
    if (values < -9).any():
        screen_numbers({field: values}, codes, features.name, lambda _: None)
    missing = {cell for cell, value in zip(numerals, values) if np.isnan(value)}
    return replace(features, text=features.text | {field: ["" if cell in missing else cell for cell in cells]})


def with_text(features: Features, fields: Iterable[str | None]) -> Features:
    """The layer, with any of these fields that it has only as numbers turned to text, as codes and classes are."""
    numbers, text = dict(features.numbers), dict(features.text)
    for field in fields:
        if field and match(field, list(text)) is None and (name := match(field, list(numbers))) is not None:
            text[name] = ["" if value != value else f"{value:.16g}" for value in numbers.pop(name).tolist()]
    return replace(features, numbers=numbers, text=text)
