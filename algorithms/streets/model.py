"""A trained street model, with all that makes its colours and classes mean the same in every city."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from ..learning.legend import Legend
from ..learning.modelfile import ModelFile, check_shapes, grouped, reading, within
from ..learning.weights import restore
from ..runtime.about import ROOT
from ..tables.data import Grades
from ..tables.palettes import two_way_colours
from .encoder import Encoder
from .linefields import LineFields
from .options import StreetDesign

BUNDLED = {
    "Paper": ROOT / "resources" / "streets.safetensors",
    "Geometric": ROOT / "resources" / "streets_geometric.safetensors",
}
COLOUR_STEPS = 4


@dataclass(frozen=True)
class StreetModel:
    """`centres` are the classes' pooled embeddings; `breaks` cut the first two dimensions for the two-way colours."""

    design: StreetDesign
    weights: dict[str, np.ndarray]
    centres: np.ndarray
    breaks: np.ndarray
    legend: Legend
    cities: list[str]
    fields: LineFields

    def encoder(self, device: torch.device) -> Encoder:
        return restore(lambda: Encoder(self.design.encoder, len(self.fields.names)), self.weights, device)

    def two_way_style(self, columns: list[str]) -> Grades:
        return Grades(columns[:2], self.breaks.tolist(), two_way_colours(COLOUR_STEPS))

    def colour_cells(self, pooled: np.ndarray) -> np.ndarray:
        """The two-way colour of each row, or -1 where it has no value."""
        first, second = (np.searchsorted(breaks, values) for breaks, values in zip(self.breaks, pooled.T))
        return np.where(np.isnan(pooled[:, 0]), -1, first * COLOUR_STEPS + second)

    def to_bytes(self) -> bytes:
        facts: dict[str, object] = {
            "design": self.design.flat(),
            "trained_on": self.cities,
            "classes": self.legend.to_facts(),
        }
        arrays = {"centres": self.centres, "breaks": self.breaks, **grouped("encoder", self.weights)}
        if self.fields.names:
            facts |= {"fields": self.fields.names, "counts": self.fields.counts}
            arrays["ranges"] = self.fields.ranges
        return ModelFile("streets", facts, arrays).to_bytes()

    @classmethod
    def load(cls, path: str | Path = BUNDLED["Paper"]) -> StreetModel:
        file = ModelFile.load(path, "streets")
        with reading():
            design, legend = file.design(StreetDesign), Legend.from_facts(file.facts["classes"])
            check_shapes(file.arrays, centres=(len(legend), design.encoder.dimensions), breaks=(2, COLOUR_STEPS - 1))
            cities, fields = [str(city) for city in file.facts["trained_on"]], LineFields()
            if file.facts.get("fields"):
                names, counts = ([str(name) for name in file.facts[key]] for key in ("fields", "counts"))
                check_shapes(file.arrays, ranges=(3, len(names)))
                fields = LineFields(names, counts, file.arrays["ranges"])
            weights = within(file.arrays, "encoder")
            model = cls(design, weights, file.arrays["centres"], file.arrays["breaks"], legend, cities, fields)
        model.encoder(torch.device("cpu"))
        return model
