"""Names for an output's fields, such that none is lost to a clash."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...algorithms.runtime.options import Options, setting

LONGEST = {".shp": 10, ".dbf": 10, "postgres": 63}
"""Bytes in a field's name, for the formats that limit them."""


@dataclass(frozen=True)
class NamingOptions(Options):
    prefix: str = setting(
        "",
        "Prefix for the new fields",
        "Put before each new field's name. Where the names are taken, r2_, r3_ and so on is added as well.",
    )
    replace: bool = setting(
        False, "Replace fields of the same name", "Drops the input's fields that have a new field's name."
    )


@dataclass(frozen=True)
class Names:
    """`kept` maps the index of each input field that stays to its name; `added` maps each column to its field."""

    kept: dict[int, str]
    added: dict[str, str]
    prefix: str


def _cut(text: str, size: int) -> str:
    return text.encode()[: max(size, 0)].decode(errors="ignore")


def shorten(name: str, longest: int | None) -> str:
    """A name cut to fit, keeping any number at its end, which is what tells emb_01 from emb_02."""
    if longest is None or len(name.encode()) <= longest:
        return name
    number = re.search(r"[0-9]{0,4}$", name)
    ending = number[0] if number else ""
    return _cut(name[: len(name) - len(ending)], longest - len(ending)) + ending


def abbreviate(name: str, longest: int | None) -> str:
    """A name of ours cut to fit, with some of every word kept: street_length_avg is st_len_avg."""
    words = name.split("_")
    while longest and len("_".join(words).encode()) > longest:
        sizes = [0 if word[-1:].isdigit() else len(word) for word in words]
        if max(sizes) <= 2:
            return shorten("".join(words[:-1]) + "_" + words[-1], longest)
        words[sizes.index(max(sizes))] = words[sizes.index(max(sizes))][:-1]
    return "_".join(words)


def _distinct(name: str, taken: set[str], longest: int | None) -> str:
    """`name`, or else that with a number, which is then taken."""
    numbered = (_cut(name, (longest or 1000) - len(f"_{n}")) + f"_{n}" for n in itertools.count(2))
    found = next(
        option for option in itertools.chain([shorten(name, longest)], numbered) if option.lower() not in taken
    )
    taken.add(found.lower())
    return found


def _prefixed(prefix: str, columns: Sequence[str], longest: int | None) -> list[str]:
    """Where room is short, the prefix gives way before the names do, so that they can still be told apart."""
    if longest and len(prefix.encode()) > longest - 5:
        prefix = shorten(prefix.rstrip("_"), longest - 6) + "_"
    room = longest and longest - len(prefix.encode())
    return [prefix + abbreviate(column, room) for column in columns]


def choose_names(existing: Sequence[str], columns: Sequence[str], options: NamingOptions, longest: int | None) -> Names:
    """Name the fields of a layer that has `existing` ones and gains `columns`. Most formats ignore case."""

    def forms(names: Sequence[str]) -> set[str]:
        return {form.lower() for name in names for form in (name, shorten(name, longest))}

    def new_forms(prefix: str) -> set[str]:
        return forms(_prefixed(prefix, columns, longest) + _prefixed(prefix, columns, None))

    prefix = options.prefix
    if options.replace:
        dropped = new_forms(prefix)
    else:
        dropped, runs, used = set(), itertools.count(2), forms(existing)
        while new_forms(prefix) & used:
            prefix = f"r{next(runs)}_{options.prefix}"
    staying = [(index, name) for index, name in enumerate(existing) if name.lower() not in dropped]
    taken: set[str] = set()
    # Names that fit are settled first, so that one being shortened can't take another's.
    fitting_first = sorted(staying, key=lambda field: shorten(field[1], longest) != field[1])
    kept = dict(sorted((index, _distinct(name, taken, longest)) for index, name in fitting_first))
    names = [_distinct(name, taken, longest) for name in _prefixed(prefix, columns, longest)]
    return Names(kept, dict(zip(columns, names)), prefix)


def unused(name: str, fields: Sequence[str]) -> str:
    """A name for a format's own column, such as its key, that no field has."""
    return _distinct(name, {field.lower() for field in fields}, None)
