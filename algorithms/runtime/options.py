"""Declares a job's settings once: default, bounds and help. The tools' dialogs are made from these.

Like every `options` module, this is imported by QGIS's own process, so it uses no library.
"""

from __future__ import annotations

import dataclasses
import inspect
import math
import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar

from .feedback import InputError, listed, log

Record = TypeVar("Record", bound="type[Options]")

TRUTH = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)


@dataclass(frozen=True)
class Setting:
    """How one field of an options record is shown and checked. Its parameter's name is the field's, in capitals."""

    kind: type
    label: str
    help: str
    least: float | None = None
    most: float | None = None
    choices: Sequence[str] = ()
    main: bool = False
    is_field: bool = False

    def parse(self, name: str, value: Any) -> Any:
        """A value as it was typed, in this setting's own type. Nothing is rounded, and nothing is guessed."""
        text = ";".join(map(str, value)) if isinstance(value, list) else str(value)
        if self.kind is str:
            return next((choice for choice in self.choices if choice.lower() == text.strip().lower()), text)
        if self.kind is bool and text.strip().lower() == "auto":
            return None
        try:
            number = float(TRUTH[text.strip().lower()] if self.kind is bool else text)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{name} must be {'true or false' if self.kind is bool else 'a number'}, not '{text}'."
            ) from error
        return self.kind(number) if number.is_integer() else number

    def check(self, name: str, value: Any) -> None:
        if self.choices and value not in self.choices:
            raise InputError(f"{name} can't be '{value}'. Choose from {listed(self.choices, most=20)}.")
        if self.kind is bool and value not in (True, False):
            raise InputError(f"{name} must be True or False, not {value!r}.")
        if self.kind not in (int, float):
            return
        if (
            isinstance(value, bool)
            or not isinstance(value, Integral if self.kind is int else Real)
            or not math.isfinite(value)
        ):
            raise InputError(f"{name} must be a {'whole ' if self.kind is int else ''}number, not '{value}'.")
        if self.least is not None and value < self.least:
            raise InputError(f"{name} must be at least {self.least:,}, not {value:,}.")
        if self.most is not None and float(value) > self.most:
            raise InputError(f"{name} must be at most {self.most:,}, not {value:,}.")


def setting(default: Any, label: str, help: str, *, kind: type | None = None, **limits: Any) -> Any:
    """A field of an options record. A default of None means blank, and needs a `kind`."""
    described = Setting(kind or type(default), label, help, **limits)
    return dataclasses.field(default=default, metadata={"setting": described})


@dataclass(frozen=True)
class Options:
    """A record of settings, and of other such records, that checks itself."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if "setting" in field.metadata and not (value is None and field.default is None):
                field.metadata["setting"].check(field.name.upper(), value)

    def flat(self) -> dict[str, Any]:
        """Every setting, under its parameter's name."""
        values = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            values.update(value.flat() if isinstance(value, Options) else {field.name.upper(): value})
        return values

    def warn_if_set(self, names: Collection[str], reason: str) -> None:
        """Warn that those of the settings `names` that aren't at their defaults have no effect with `reason`."""
        values, settings = self.flat(), self.settings()
        if changed := [name for name in values if name in names and values[name] != settings[name][1]]:
            log.warning(f"{', '.join(changed)} {'has' if len(changed) == 1 else 'have'} no effect with {reason}.")

    @classmethod
    def from_flat(cls, values: dict[str, Any]) -> Any:
        """The reverse of `flat`. Absent settings keep their defaults, and other entries are ignored."""
        arguments = {}
        for field in dataclasses.fields(cls):
            if isinstance(field.default, Options):
                arguments[field.name] = field.default.from_flat(values)
            elif field.name.upper() in values:
                arguments[field.name] = values[field.name.upper()]
        return cls(**arguments)

    @classmethod
    def of(cls, **settings: Any) -> Any:
        """A record from any of its settings, however deep, named as the tool's parameters are but in lower case."""
        values, known = {name.upper(): value for name, value in settings.items()}, cls.settings()
        if unknown := sorted(values.keys() - known.keys()):
            raise InputError(f"{cls.__name__} has no settings called {listed(unknown)}.")
        typed = {name: known[name][0].parse(name, value) for name, value in values.items() if isinstance(value, str)}
        return cls.from_flat(values | typed)

    @classmethod
    def settings(cls) -> dict[str, tuple[Setting, Any]]:
        """Every setting's description and default, under its parameter's name."""
        found = {}
        for field in dataclasses.fields(cls):
            if isinstance(field.default, Options):
                found.update(field.default.settings())
            else:
                found[field.name.upper()] = (field.metadata["setting"], field.default)
        return found


def describe_settings(docstring: str | None, record: type[Options]) -> str:
    """A docstring in which `{settings}` is replaced by NumPy-style entries for the settings of `record`."""
    entries = []
    for name, (described, default) in record.settings().items():
        kind = "{" + ", ".join(map(repr, described.choices)) + "}" if described.choices else described.kind.__name__
        text = textwrap.indent(textwrap.fill(f"{described.label}. {described.help}", 100), "    ")
        entries.append(f"{name.lower()} : {kind}, default {default!r}\n{text}")
    return inspect.cleandoc(docstring or "").replace("{settings}", "\n".join(entries))


def documented(record: Record) -> Record:
    """Decorates a public record, so that its docstring lists the settings that its `of` takes."""
    summary, heading, examples = inspect.cleandoc(record.__doc__ or "").partition("\n\nExamples\n")
    record.__doc__ = describe_settings(f"{summary}\n\nParameters\n----------\n{{settings}}{heading}{examples}", record)
    return record
