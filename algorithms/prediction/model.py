"""A fitted prediction, as a model file holds it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..learning.modelfile import ModelFile, check_shapes, grouped, reading, within
from ..tables.scaling import Scaling
from .fitting import Fit
from .options import PredictOptions


@dataclass(frozen=True)
class PredictionModel:
    """`classes` is empty where the target is a number."""

    options: PredictOptions
    fields: list[str]
    own_edges: bool
    target: str
    classes: list[str]
    scaling: Scaling
    fit: Fit

    def to_bytes(self) -> bytes:
        facts = {name: getattr(self, name) for name in ("fields", "own_edges", "target", "classes")}
        arrays = grouped("scaling", vars(self.scaling)) | grouped("network", self.fit.weights)
        facts |= {"design": self.options.flat(), "scale": self.fit.scale}
        return ModelFile("prediction", facts, arrays | {"coefficients": self.fit.coefficients}).to_bytes()

    @classmethod
    def load(cls, path: str | Path) -> PredictionModel:
        file = ModelFile.load(path, "prediction")
        facts, arrays = file.facts, file.arrays
        with reading():
            fields, classes = ([str(name) for name in facts[key]] for key in ("fields", "classes"))
            check_shapes(arrays, coefficients=(len(arrays["coefficients"]), len(classes) or 1))
            fit = Fit(arrays["coefficients"], float(facts["scale"]), within(arrays, "network"))
            scaling = file.scaling()
            return cls(
                file.design(PredictOptions),
                fields,
                bool(facts["own_edges"]),
                str(facts["target"]),
                classes,
                scaling,
                fit,
            )
