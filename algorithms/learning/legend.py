"""The names and colours of a model's classes."""

from __future__ import annotations

import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..runtime.feedback import InputError
from ..tables.data import Categories
from ..tables.palettes import class_colours
from .modelfile import ModelFile, reading


@dataclass(frozen=True)
class Legend:
    names: list[str]
    colours: list[str]

    @classmethod
    def named(cls, names: list[str]) -> Legend:
        return cls(names, class_colours(len(names)))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def labels(self) -> list[str]:
        return [f"{number}: {name}" for number, name in enumerate(self.names, 1)]

    def style(self, column: str = "class") -> Categories:
        return Categories(column, list(range(1, len(self) + 1)), self.labels, self.colours)

    def to_facts(self) -> list[dict[str, str]]:
        return [{"name": name, "colour": colour} for name, colour in zip(self.names, self.colours)]

    @classmethod
    def from_facts(cls, facts: list[dict[str, Any]]) -> Legend:
        colours = [entry["colour"] for entry in facts]
        if not facts or not all(re.fullmatch("#[0-9a-fA-F]{6}", colour) for colour in colours):
            raise ValueError("each class needs a colour such as #88ccee")
        return cls([str(entry["name"]) for entry in facts], colours)


def rename_classes(path: str, names: dict[str, str]) -> None:
    """Give a model file's classes these `names`, by class number. The file is replaced whole or not at all."""
    file = ModelFile.load(path)
    with reading():
        classes = [] if file.kind == "prediction" else Legend.from_facts(file.facts["classes"]).to_facts()
    if not classes or names.keys() != {str(number) for number in range(1, len(classes) + 1)}:
        raise InputError(
            f"The layer's classes aren't the {len(classes)} of '{Path(path).name}', so only its style was changed. "
            "Choose the model that made it, and style the layer by its top tier."
        )
    renamed = [entry | {"name": names[str(number)]} for number, entry in enumerate(classes, 1)]
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(prefix=".spatial_gnn_", dir=target.parent) as folder:
        staged = Path(folder, target.name)
        staged.write_bytes(ModelFile(file.kind, file.facts | {"classes": renamed}, file.arrays).to_bytes())
        staged.replace(target)
