"""Reads the lists and the rules that users type, such as `age_*;density` and `density=2;age_*=0.5`."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..runtime.feedback import InputError

MOST_SEPARATORS = 200
"""The most semicolons and commas that one item may hold."""


def _first_item(typed: str, is_item: Callable[[str], object]) -> tuple[str, str]:
    """The longest start of `typed` that is one item, or else all before its first separator; and the rest."""
    ends = [*(found.start() for found in re.finditer("[;,\n]", typed)), len(typed)][: MOST_SEPARATORS + 1]
    end = next((end for end in reversed(ends) if is_item(typed[:end])), ends[0])
    return typed[:end], typed[end + 1 :]


def items(typed: str, is_item: Callable[[str], object] = lambda text: False) -> list[str]:
    """The items of a list that is parted by semicolons, commas or line breaks.

    Text that `is_item` accepts is kept whole, since a census header may itself hold those marks.
    """
    found = []
    while typed:
        item, typed = _first_item(typed, is_item)
        found += [item] if item.strip() else []
    return found


def rules(typed: str, is_value: Callable[[str], object], parameter: str, example: str) -> list[tuple[str, str]]:
    """The two sides of each rule in a list such as `a,b=c;d=e`. A right side that `is_value` accepts is kept whole."""
    found = []
    while typed := typed.strip(";, \n"):
        # A header such as "Age >=65" holds an equals sign of its own.
        name, *rest = re.split("(?<![<>])=", typed, maxsplit=1)
        value, typed = _first_item("".join(rest), is_value)
        if not name.strip() or not value.strip():
            raise InputError(f"{parameter} should read like {example}, and its part '{name}' doesn't.")
        found.append((name.strip(), value.strip()))
    return found
