"""Fields whose values are classes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from ..runtime.feedback import InputError
from .data import Features
from .fieldlists import match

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


def with_text(features: Features, fields: Iterable[str | None]) -> Features:
    """The layer, with any of these fields that it has only as numbers turned to text, as codes and classes are."""
    numbers, text = dict(features.numbers), dict(features.text)
    for field in fields:
        if field and match(field, list(text)) is None and (name := match(field, list(numbers))) is not None:
            text[name] = ["" if value != value else f"{value:.16g}" for value in numbers.pop(name).tolist()]
    return replace(features, numbers=numbers, text=text)
