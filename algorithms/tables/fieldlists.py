"""Turns what a user typed or ticked into the names of a layer's fields."""

from __future__ import annotations

import difflib
import itertools
import re
from collections.abc import Sequence

from ..runtime.feedback import InputError, listed
from .typed import items

EMBEDDING = re.compile(r"((?:.*_)?(?:emb|pool|hidden))_\d+", re.IGNORECASE)
"""Fits the whole name of an embedding's field, such as r2_emb_01. Its group is what that embedding's fields share."""


def match(name: str, fields: Sequence[str]) -> str | None:
    """The field called `name`, ignoring case and outer spaces if none is called exactly that."""
    if name in fields:
        return name
    folded = name.strip().casefold()
    return next((field for field in fields if field.strip().casefold() == folded), None)


def require(name: str, fields: Sequence[str], layer: str) -> str:
    if (found := match(name, fields)) is not None:
        return found
    close = difflib.get_close_matches(name, fields, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"Choose from {listed(fields, 12)}."
    raise InputError(f"Layer '{layer}' has no field '{name}'. {hint}")


def slug(text: str, longest: int = 28) -> str:
    """Text as a field name: lower-case words joined by underscores, cut at a word."""
    name = "_".join(
        re.findall(r"[^\W_]+", text.lower().replace("+", " plus ").replace("<", " under ").replace(">", " over "))
    )
    return name if len(name) <= longest else name[: longest + 1].rpartition("_")[0] or name[:longest]


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with _2, _3... after any that repeat an earlier one."""
    found: dict[str, str] = {}
    for name in names:
        options = itertools.chain([name], (f"{name}_{n}" for n in itertools.count(2)))
        chosen = next(option for option in options if option.casefold() not in found)
        found[chosen.casefold()] = chosen
    return list(found.values())


def fitting(pattern: str, fields: Sequence[str]) -> list[str]:
    """The field of that name, or else those that fit it as a pattern, in which only * and ? are special."""
    if (found := match(pattern, fields)) is not None:
        return [found]
    expression = re.escape(pattern.strip()).replace(r"\*", ".*").replace(r"\?", ".")
    return [field for field in fields if re.fullmatch(expression, field.strip(), re.IGNORECASE)]


def split(typed: str, fields: Sequence[str], layer: str) -> list[str]:
    """The fields in a list of names or patterns, joined by semicolons or commas. A name may itself hold either."""
    found = []
    for name in items(typed, lambda text: match(text, fields) is not None):
        if not (fits := fitting(name, fields)) and re.search("[*?]", name):
            raise InputError(f"No field of '{layer}' fits '{name}'. Its fields are {listed(fields, 12)}.")
        found += fits or [require(name, fields, layer)]
    return found
