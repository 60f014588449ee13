"""The names and colours of a model's classes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..tables.data import Categories
from ..tables.palettes import class_colours


@dataclass(frozen=True)
class Legend:
    """One tier's classes. `codes` are their values in the class field, such as 1 or 1a.

    `given` is True where the user gave the name and False where it is automatic. It is None for a name from a
    model file of format 1, which doesn't say.
    """

    names: list[str]
    colours: list[str]
    codes: list[str]
    given: list[bool | None]

    @classmethod
    def named(cls, names: Sequence[str], codes: Sequence[str] | None = None) -> Legend:
        """Automatic names, in the usual colours. The classes count from 1 unless they have `codes`."""
        return cls(list(names), class_colours(len(names)), list(codes or _numbers(len(names))), [False] * len(names))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def labels(self) -> list[str]:
        return [code if name in ("", code) else f"{code}: {name}" for code, name in zip(self.codes, self.names)]

    @property
    def values(self) -> list[int] | list[str]:
        """The codes as a field holds them: as numbers, if they all are."""
        whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,8}", code) for code in self.codes)
        return [int(code) for code in self.codes] if whole else self.codes

    def style(self, column: str = "class") -> Categories:
        return Categories(column, self.values, self.labels, self.colours)

    def renamed(self, names: Mapping[str, str]) -> Legend:
        """With these names, by code. A name that differs from the present one becomes the user's."""
        new = [names.get(code, name) for code, name in zip(self.codes, self.names)]
        given = [True if name != old else was for name, old, was in zip(new, self.names, self.given)]
        return Legend(new, self.colours, self.codes, given)

    def to_facts(self) -> list[dict[str, Any]]:
        entries = zip(self.codes, self.names, self.colours, self.given)
        return [dict(zip(("code", "name", "colour", "given"), entry)) for entry in entries]

    @classmethod
    def from_facts(cls, facts: list[dict[str, Any]]) -> Legend:
        colours = [entry["colour"] for entry in facts]
        if not facts or not all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in colours):
            raise ValueError("each class needs a colour such as #88ccee")
        codes = [str(entry.get("code", number)) for number, entry in enumerate(facts, 1)]
        if len(set(codes)) < len(codes):
            raise ValueError("two classes have the same code")
        given = [None if entry.get("given") is None else bool(entry["given"]) for entry in facts]
        return cls([str(entry["name"]) for entry in facts], colours, codes, given)


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def read_legends(facts: Mapping[str, Any]) -> list[Legend]:
    """The legend of each tier that a model file holds, the top one first."""
    return [Legend.from_facts(tier) for tier in (facts["classes"], *facts.get("subclasses", []))]


def legends_to_facts(legends: Sequence[Legend]) -> dict[str, Any]:
    """The reverse of `read_legends`, to be merged into a model's facts."""
    return {"classes": legends[0].to_facts(), "subclasses": [legend.to_facts() for legend in legends[1:]]}
