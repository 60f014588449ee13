"""Puts the names that a user has given to classes into their model's file."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..runtime.feedback import InputError
from ..runtime.staging import replace_file
from .legend import Legend, legends_to_facts, read_legends
from .modelfile import ModelFile, reading


def _top_code(code: str) -> str:
    return re.split(r"\D", code)[0]


def _tier_of(code: str) -> int:
    """From 0: the codes 1, 1a and 1a1 are in the first, second and third."""
    return len(re.findall(r"\d+|\D+", code)) - 1


def _with_subclasses(legend: Legend, names: Mapping[str, str], top: Legend) -> Legend:
    """A tier's legend, with entries for the named classes that it lacks. A file of format 1 names only its top tier."""
    new = [code for code in names if code not in legend.codes]
    return Legend(
        legend.names + [names[code] for code in new],
        legend.colours + [top.colours[top.codes.index(_top_code(code))] for code in new],
        legend.codes + new,
        legend.given + [True] * len(new),
    )


def _fits(file: ModelFile, legends: Sequence[Legend], codes: Sequence[str]) -> bool:
    """Whether the model could have made a layer with these classes."""
    split = {*file.facts.get("tiers", ())}
    for code in codes:
        legend = next(iter(legends[_tier_of(code) :]), None)
        named_in_full = legend is not None and not (_tier_of(code) and all(legend.given))
        if code not in legend.codes if legend and named_in_full else not split:
            return False
    return {_top_code(code) for code in codes} == set(legends[0].codes)


def rename_classes(path: str, names: dict[str, str], shown: dict[str, str]) -> None:
    """Give a model's classes these `names`, by code, in any tier. The file is replaced whole or not at all.

    `shown` has the name of every class in the layer, by whose codes the wrong model is recognised.
    """
    file, target = ModelFile.load(path), Path(path).resolve()
    with reading():
        legends = [] if file.kind == "prediction" else read_legends(file.facts)
    if not legends or not _fits(file, legends, list(shown)):
        raise InputError(
            f"The layer's classes aren't those of '{target.name}', so the names were saved in the layer alone. "
            "Choose the model that made the layer."
        )
    tiers = max(map(_tier_of, names), default=0) + 1
    legends += [Legend([], [], [], [])] * (tiers - len(legends))
    for tier, legend in enumerate(legends):
        given = {code: name for code, name in names.items() if _tier_of(code) == tier}
        legends[tier] = _with_subclasses(legend.renamed(given), given, legends[0])
        if not legends[tier]:  # a legend can't be empty, and the tier below has a name
            parent = next(code[:-1] for code in names if _tier_of(code) == tier + 1)
            legends[tier] = _with_subclasses(legend, {parent: shown.get(parent, parent)}, legends[0])
    replace_file(target, dataclasses.replace(file, facts=file.facts | legends_to_facts(legends)).to_bytes())
