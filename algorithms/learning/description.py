"""Describes a classification, tier by tier: each class's profile, name, colour and pen portrait."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..runtime.feedback import log
from ..tables.categories import natural_order
from ..tables.data import Columns, Table
from ..tables.palettes import class_colours, shade
from .legend import Legend
from .naming import automatic_names, portrait, still_true, was_automatic
from .profiles import Profiles

SHADES = (0.8, 0.35)
"""How far apart the darkest and the lightest of a class's subclasses are, in tiers 2 and 3."""


@dataclass(frozen=True)
class Tier:
    """One level of a classification, whose codes are in `field`.

    `labels` gives each area's place in the legend, or -1. Below the top tier, `parents` gives each class's place in the
    tier `above`.
    """

    field: str
    labels: np.ndarray
    profiles: Profiles
    legend: Legend
    above: Tier | None = None
    parents: Sequence[int] = ()

    @property
    def depth(self) -> int:
        """The tier's number, from 1 at the top."""
        return self.above.depth + 1 if self.above else 1

    @property
    def tops(self) -> np.ndarray:
        """For each class, the class of the top tier that it belongs to."""
        return self.above.tops[list(self.parents)] if self.above else np.array(self.legend.values)

    @cached_property
    def portraits(self) -> list[str]:
        """A few sentences on each class."""
        z = self.above.profiles.z[list(self.parents)] if self.above else [None] * len(self.legend)
        return [portrait(self.profiles, label, parent) for label, parent in enumerate(z)]


def describe_tiers(
    codes: Mapping[str, np.ndarray],
    values: np.ndarray,
    fields: Sequence[str],
    titles: Sequence[str],
    population: np.ndarray | None = None,
    *,
    earlier: Sequence[Legend] = (),
    saved: Sequence[Legend] = (),
) -> list[Tier]:
    """The tiers whose class fields are in `codes`: numbers from 1 at the top, and 1a or 1a1 below.

    The `saved` legends of a model are used as they are, with any blanks filled. Of the `earlier` legends of a
    classification that this one succeeds, the colours and the user's names stay, and an automatic name stays only
    while it is true.
    """
    if population is not None and (unknown := int(np.isnan(population).sum())):
        log.warning(f"Areas with no POPULATION add nothing to the profiles: {unknown:,} of {len(population):,}.")
    tiers: list[Tier] = []
    for depth, (field, column) in enumerate(codes.items()):
        above, before = tiers[-1] if tiers else None, next(iter((saved or earlier)[depth:]), None)
        none = "" if column.dtype.kind == "U" else 0
        found, places = np.unique(np.ma.filled(column, none), return_inverse=True)
        present = ["" if code == none else str(code) for code in found.tolist()]
        order = natural_order({*present, *(before.codes if before and saved else ())} - {""})
        labels = np.array([order.index(code) if code in order else -1 for code in present])[places]
        profiles = Profiles.of(values, labels, len(order), fields, titles, population)
        parents = [above.legend.codes.index(code[:-1]) for code in order] if above else []

        old = {order.index(code): at for at, code in enumerate(before.codes) if code in order} if before else {}
        kept = _kept_names(profiles, before, old, check=not saved) if before else {}
        names = automatic_names(
            profiles,
            {label: name for label, (name, _) in kept.items()},
            above.profiles.z[parents] if above else None,
            [name for tier in tiers for name in tier.legend.names],
        )
        colours = subclass_colours(above.legend, parents, SHADES[depth - 1]) if above else class_colours(len(order))
        if before and (saved or not above):
            for label, place in old.items():
                colours[label] = before.colours[place] or colours[label]
        given = [kept[label][1] if label in kept else False for label in range(len(order))]
        tiers.append(Tier(field, labels, profiles, Legend(names, colours, order, given), above, parents))
    return tiers


def _kept_names(
    profiles: Profiles, before: Legend, old: Mapping[int, int], *, check: bool
) -> dict[int, tuple[str, bool | None]]:
    """The names that stay, and whether the user gave each. `old` is each class's place in the legend `before`."""
    kept = {}
    for label, place in old.items():
        name, given = before.names[place], before.given[place]
        if not name:
            continue
        if check and given is None:
            given = not was_automatic(name, profiles, label)
        if given or not check or still_true(name, profiles, label):
            kept[label] = name, given
        else:
            log.info(f"Class {before.codes[place]} gets a new automatic name in place of '{name}'.")
    return kept


def subclass_colours(above: Legend, parents: Sequence[int], width: float) -> list[str]:
    """For each subclass, a shade of its parent's colour, from dark to light."""
    colours = []
    for place, parent in enumerate(parents):
        rank, siblings = place - parents.index(parent), parents.count(parent)
        colours.append(shade(above.colours[parent], width * (rank / (siblings - 1) - 0.375) if siblings > 1 else 0))
    return colours


def name_columns(tiers: Sequence[Tier]) -> Columns:
    """Each area's class by name, in a field for each tier: class_name, class_2_name..."""
    return {f"{tier.field}_name": np.array([*tier.legend.names, ""])[tier.labels] for tier in tiers}


def profiles_table(tiers: Sequence[Tier]) -> Table:
    """A row for each class of each tier, and each variable. `class` is the class at the top that it belongs to."""
    parts = []
    for tier in tiers:
        profiles, (classes, width) = tier.profiles, tier.profiles.means.shape
        by_class: dict[str, Any] = {
            "tier": np.full(classes, tier.depth),
            "class": tier.tops,
            "code": tier.legend.codes,
            "label": tier.legend.names,
            "areas": profiles.sizes,
            "population": np.full(classes, np.nan) if profiles.population is None else profiles.population,
            "share": profiles.shares,
        }
        parts.append(
            {name: np.repeat(column, width) for name, column in by_class.items()}
            | {
                "field": np.tile(profiles.fields, classes).astype(str),
                "alias": np.tile(profiles.titles, classes).astype(str),
            }
            | {"mean": profiles.means.ravel(), "index": profiles.index.ravel(), "z": profiles.z.ravel()}
        )
    return Table({name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
