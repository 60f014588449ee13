"""A fitted prediction model: what a model file holds, and how it is applied."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..graphs.options import Edges
from ..learning.applicability import TrainingGraph
from ..learning.modelfile import ModelFile, check_shapes, grouped, reading, within
from ..runtime.feedback import log
from ..tables.data import Columns, Features, Figure, numbered, spread
from ..tables.fieldlists import distinct, match, slug
from ..tables.numerals import NumberOptions, numbers_in
from .calibration import Calibration, Calibrations, Prediction
from .ensemble import Ensemble
from .familiarity import Familiarity
from .fields import names_in
from .options import KNOWN_VALUE_METHODS, PredictOptions
from .outputs import Outputs
from .regression import Regression
from .target import Target
from .validation import Predictor
from .variables import Prepared, Variables


@dataclass(frozen=True)
class Applied:
    """A model's results for a layer: the new `columns` in the layer's own order, and counts for its log."""

    columns: Columns
    figures: dict[str, Figure]


@dataclass(frozen=True)
class PredictionModel:
    """`graph` is None if no variable needs one. A model that was never validated has no `calibrations`.

    Format 1 has neither those nor `familiarity`.
    """

    options: PredictOptions
    target: Target
    variables: Variables
    graph: TrainingGraph | None
    predictor: Predictor
    calibrations: Calibrations | None
    familiarity: Familiarity | None

    @property
    def probability_fields(self) -> list[str]:
        return distinct([f"prob_{slug(name) or number}" for number, name in enumerate(self.target.classes, 1)])

    def apply(self, features: Features, edges: Edges | None, codes: NumberOptions, *, same_units: bool) -> Applied:
        """Predict for a layer. Residuals need it to have the target too."""
        layer = self.variables.prepare_other(features, self.graph, edges, codes, self.options, same_units)
        name = None if self.target.classes else match(self.target.name, names_in(features))
        observed = numbers_in(features, name, codes)[layer.study.places.rows] if name else None
        with reading():
            columns = self.columns(layer, self.predictor.outputs(layer), observed)
        figures = layer.figures | count_unfamiliar(columns)
        if self.graph and layer.graph is not None:
            figures |= self.graph.compare(layer.study, layer.graph, self.variables.were_fitted_to(layer.study))
        return Applied(columns, figures)

    def prediction(self, outputs: Outputs, quantities: np.ndarray) -> Prediction:
        if self.calibrations and self.familiarity:
            return self.calibrations.apply(outputs, quantities, self.familiarity.novelty(quantities), self.target)
        return Prediction(outputs.values[:, 0] if self.target.classes else self.target.decode(outputs.values[:, 0]))

    def columns(self, layer: Prepared, outputs: Outputs, observed: np.ndarray | None) -> Columns:
        """The new fields, in the layer's own order. With each usable feature's `observed` number, residuals too."""
        found = self.prediction(outputs, layer.quantities)
        if classes := self.target.classes:
            columns = {
                "predicted": np.array(classes)[found.values.argmax(axis=1)],
                "probability": found.values.max(axis=1),
            }
            columns |= dict(zip(self.probability_fields, found.values.T))
        else:
            columns = {"predicted": found.values[:, 0]}
            columns["residual"] = (np.nan if observed is None else observed) - found.values[:, 0]
        if found.bounds is not None:
            columns |= {"lower": found.bounds[:, 0], "upper": found.bounds[:, 1]}
        if self.familiarity:
            unfamiliar = self.familiarity.unfamiliar(layer.quantities, outputs.remoteness) | layer.unseen
            columns["unfamiliar"] = unfamiliar.astype(np.int32)
        if self.options.hidden:
            columns |= numbered("hidden", self.predictor.hidden(layer))
        return spread(columns, layer.study.places.rows, len(layer.study.features))

    def to_bytes(self) -> bytes:
        facts, arrays = self.predictor.contents()
        target = dataclasses.asdict(self.target)
        facts |= {"design": self.options.flat(), "target": target.pop("name"), "classes": target.pop("classes")}
        facts |= {"target_scale": target} | {
            key: getattr(self.variables, key) for key in ("fields", "categories", "crs")
        }
        if self.graph:
            facts, arrays = facts | self.graph.facts(), arrays | self.graph.arrays()
        parts: dict[str, object] = {"scaling": self.variables.scaling, "familiarity": self.familiarity}
        if both := self.calibrations:
            parts |= {"near": both.near, "far": both.far}
            arrays |= {"span": both.span, "far_share": both.far_share}
        for group, part in parts.items():
            arrays |= grouped(group, vars(part)) if part else {}
        return ModelFile("prediction", facts, arrays).to_bytes()

    @classmethod
    def load(cls, path: str | Path) -> PredictionModel:
        file = ModelFile.load(path, "prediction")
        facts, arrays, options = file.facts, file.arrays, file.design(PredictOptions)
        with reading():
            fields, classes = ([str(name) for name in facts[key]] for key in ("fields", "classes"))
            target = Target(str(facts["target"]), classes, **facts["target_scale"])
            categories = {name: [str(level) for level in levels] for name, levels in facts["categories"].items()}
            variables = Variables(fields, file.scaling() if fields else None, categories, str(facts["crs"]))
            predictor: Predictor
            if options.method in KNOWN_VALUE_METHODS:
                predictor, shape = Ensemble.read(file, options), "known/targets"
            else:
                predictor, shape = Regression.read(file, options), "coefficients"
            check_shapes(arrays, **{shape: (len(arrays[shape]), len(classes) or 1)})
            graph = TrainingGraph.read(file, options.links.graph) if "own_edges" in facts else None
            familiarity = Familiarity(**within(arrays, "familiarity")) if within(arrays, "familiarity") else None
            calibrations = None
            if "span" in arrays:
                near, far = (Calibration(**within(arrays, group)) for group in ("near", "far"))
                calibrations = Calibrations(near, far, arrays["span"], arrays["far_share"])
            return cls(options, target, variables, graph, predictor, calibrations, familiarity)


def count_unfamiliar(columns: Columns, among: np.ndarray | slice = slice(None)) -> dict[str, Figure]:
    """Count the unfamiliar features `among` some rows, and say so."""
    if "unfamiliar" not in columns:
        return {}
    if count := int(np.ma.filled(columns["unfamiliar"], 0)[among].sum()):
        log.warning(
            f"{count:,} predicted features are unlike any that the model was trained on, in their values or their "
            "distance from known ones. They have 1 in 'unfamiliar', and their intervals may be too narrow."
        )
    return {"UNFAMILIAR": count}
