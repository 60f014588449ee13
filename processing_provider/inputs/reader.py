"""Reads a run's layers, as jobs want them."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence

from ...algorithms.graphs.options import ID, Edges
from ...algorithms.runtime.feedback import InputError, listed
from ...algorithms.streets import networkoptions as street_options
from ...algorithms.tables.data import Features
from ...algorithms.tables.numerals import NumberOptions
from ..outputs.files import check_width, try_copy
from ..source import Source
from .request import Request


class Reader:
    def __init__(self, request: Request) -> None:
        self._request = request

    def features(
        self,
        numbers: Sequence[str] = (),
        text: Mapping[str, str] | None = None,
        source: Source | None = None,
        *,
        extended: Sequence[str] = ("OUTPUT",),
    ) -> Features:
        """The input, with its ids if ID_FIELD is set, or another `source`. The `extended` outputs copy its rows."""
        text, source = dict(text or {}), source or self._request.source
        if self._request.values.get("ID_FIELD") and source is self._request.source:
            text[ID] = str(self._request.field("ID_FIELD"))
        copies = [destination for destination in self._request.destinations if destination.name in extended]
        for copy in copies:
            check_width(len(source.names) + 1, copy.suffix, copy.name)
        codes = self._request.options(NumberOptions)
        features = source.read(self._request.monitor, numbers=numbers, text=text, codes=codes, keep=bool(copies))
        self.check_copies(source, extended)
        return features

    def check_copies(self, source: Source, extended: Sequence[str] = ("OUTPUT",)) -> None:
        """Refuse now, before any work, an output whose format can't hold the rows that were kept from `source`."""
        for copy in self._request.destinations:
            if copy.name in extended and source.kept:
                try_copy(source, copy.suffix, self._request.monitor, copy.name)

    def as_stored(
        self, names: Sequence[str], source: Source | None = None, *, extended: Sequence[str] = ("OUTPUT",)
    ) -> Features:
        """As `features`, with each field as the numbers or the text that it is."""
        numbers = [name for name in names if (source or self._request.source).is_numeric(name)]
        return self.features(numbers, {name: name for name in names if name not in numbers}, source, extended=extended)

    def model_fields(self, names: Sequence[str]) -> list[str]:
        """A model's fields, as the input spells them."""
        source = self._request.source
        found = source.present(names)
        if absent := [name for name in names if name not in found]:
            raise InputError(f"Layer '{source.name}' lacks the model's fields {listed(absent)}. Add or rename them.")
        self._request.variables_used = list(found.values())
        return list(found.values())

    def edges(self) -> Edges | None:
        if not self._request.sources["EDGES"]:
            return None
        (source,) = self._request.sources["EDGES"]
        weight = self._request.field("WEIGHT_FIELD", source) or source.present(["weight"]).get("weight")
        table = source.read(
            self._request.monitor,
            numbers=[weight] if weight else [],
            text=source.present(["source", "target"]),
            codes=dataclasses.replace(self._request.options(NumberOptions), missing=""),
        )
        return Edges(table, self._request.values["ADD_EDGES"])

    def study_area(self) -> Features | None:
        return next((source.read(self._request.monitor) for source in self._request.sources["STUDY_AREA"]), None)

    def streets(
        self, source: Source | None = None, *, numbers: Sequence[str] = (), keep: bool = False, named: bool = False
    ) -> Features:
        """A street layer, with the fields that say what each line is, and the `numbers` that a model reads.

        With `named`, the streets' names are read too.
        """
        source = source or self._request.source
        if not source.has_lines:
            raise InputError(f"Layer '{source.name}' has no lines. Choose a layer of street centre lines.")
        text = source.present([*street_options.FIELDS, *["name"] * named])
        for key, parameter in ((street_options.LEVEL, "LEVEL_FIELD"), (street_options.ONE_WAY, "ONE_WAY_FIELD")):
            if self._request.values.get(parameter):
                text[key] = str(self._request.field(parameter, source))
        fields = [source.field(name) for name in numbers]
        features = source.read(
            self._request.monitor, numbers=fields, text=text, codes=self._request.options(NumberOptions), keep=keep
        )
        self.check_copies(source, ["OUTPUT"] * (keep and source is self._request.source))
        return features

    def buildings(self) -> list[Features]:
        """Each layer of BUILDINGS, with its heights if HEIGHT_FIELD is set."""
        request, layers = self._request, []
        for source, height in self._with_field("BUILDINGS", "HEIGHT_FIELD"):
            codes, keep = request.options(NumberOptions), "BUILDINGS_OUTPUT" in request.wanted
            layers.append(source.read(request.monitor, numbers=height, codes=codes, keep=keep))
            self.check_copies(source, ["BUILDINGS_OUTPUT"])
        return layers

    def places(self) -> list[Features]:
        """Each layer of PLACES, with its categories if CATEGORY_FIELD is set."""
        chosen = self._with_field("PLACES", "CATEGORY_FIELD")
        return [source.read(self._request.monitor, text=dict(zip(field, field))) for source, field in chosen]

    def _with_field(self, layers: str, field: str) -> list[tuple[Source, list[str]]]:
        """Each source of the parameter `layers`, with a list of the one field, if any, that `field` names."""
        sources, named = self._request.sources[layers], self._request.values[field]
        if named and not sources:
            raise InputError(f"{field} is a field of {layers}. Choose that layer too, or leave {field} blank.")
        return [(source, [str(self._request.field(field, source))] if named else []) for source in sources]
