"""Writes resources/chains. Run it with `run.py chains` after changing a chain here."""

from __future__ import annotations

from typing import Any

import headless
from qgis.core import (
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QPointF

from spatial_gnn.algorithms.runtime.about import ROOT


class Builder:
    def __init__(self, name: str, description: str) -> None:
        self.model = QgsProcessingModelAlgorithm(name, "Chains", "chains")
        self.inputs: list[str] = []
        self.help = {"ALG_DESC": description, "SHORT_DESCRIPTION": description}

    def borrow(self, tool: str, parameter: str, name: str = "") -> Source:
        """Make a tool's parameter an input of the chain."""
        definition = QgsApplication.processingRegistry().algorithmById(tool).parameterDefinition(parameter).clone()
        definition.setName(name or parameter)
        component = QgsProcessingModelParameter(definition.name())
        component.setPosition(QPointF(130 + 230 * len(self.model.parameterComponents()), 60))
        self.model.addModelParameter(definition, component)
        self.inputs.append(definition.name())
        self.help[definition.name()] = definition.help()
        self.model.setParameterOrder(self.inputs)
        return Source.fromModelParameter(definition.name())

    def step(self, name: str, tool: str, outputs: dict[str, str] | None = None, **values: Any) -> None:
        """`outputs` maps the step's outputs to the chain's."""
        child = QgsProcessingModelChildAlgorithm(tool)
        child.setChildId(name)
        child.setDescription(child.algorithm().displayName())
        child.setPosition(place := QPointF(250 + 40 * (row := len(self.model.childAlgorithms())), 190 + 130 * row))
        for key, value in values.items():
            child.addParameterSources(key, [value if isinstance(value, Source) else Source.fromStaticValue(value)])
        made = {}
        for number, (own, public) in enumerate((outputs or {}).items()):
            made[public] = QgsProcessingModelOutput(public, public)
            made[public].setChildOutputName(own)
            made[public].setPosition(place + QPointF(330, 30 + 50 * number))
        child.setModelOutputs(made)
        self.model.addChildAlgorithm(child)

    def save(self) -> None:
        self.model.setHelpContent(self.help)
        self.model.toFile(str(ROOT / "resources" / "chains" / f"{self.model.name()}.model3"))


def main() -> None:
    headless.start()
    prepare, classify = "spatialgnn:prepare", "spatialgnn:classify"
    train, embed = "spatialgnn:trainstreets", "spatialgnn:embedstreets"
    classified = {"OUTPUT": "output", "MODEL": "model", "REPORT": "report"}

    chain = Builder("counts_to_classes", "Joins census tables to areas, makes percentages, and classifies the areas.")
    chain.step(
        "prepare",
        prepare,
        **{name: chain.borrow(prepare, name) for name in ("INPUT", "TABLES", "DENOMINATORS", "LOOKUP")},
    )
    chain.step(
        "classify",
        classify,
        classified,
        INPUT=Source.fromChildOutput("prepare", "OUTPUT"),
        FIELD_PATTERN=Source.fromChildOutput("prepare", "VARIABLE_FIELDS"),
        CLASSES=chain.borrow(classify, "CLASSES"),
    )
    chain.save()

    chain = Builder("train_and_embed_streets", "Trains a street model on some cities, and embeds another with it.")
    chain.step(
        "train",
        train,
        {"MODEL": "model"},
        **{name: chain.borrow(train, name) for name in ("LAYERS", "CLASSES", "STEPS")},
    )
    outputs = {"JUNCTIONS": "junctions", "OUTPUT": "output", "REPORT": "report"}
    chain.step(
        "embed", embed, outputs, INPUT=chain.borrow(embed, "INPUT"), MODEL=Source.fromChildOutput("train", "MODEL")
    )
    chain.save()

    chain = Builder(
        "classify_with_street_form",
        "Averages street form over areas, and classifies them on that and their own variables.",
    )
    areas, fields = chain.borrow(classify, "INPUT"), chain.borrow(classify, "FIELDS")
    chain.step("embed", embed, INPUT=chain.borrow(embed, "INPUT", "STREETS"))
    chain.step("index", "native:createspatialindex", INPUT=Source.fromChildOutput("embed", "JUNCTIONS"))
    chain.step("mend", "native:fixgeometries", INPUT=areas)  # QGIS's own join stops at an invalid polygon
    chain.step(
        "summarise",
        "native:joinbylocationsummary",
        INPUT=Source.fromChildOutput("mend", "OUTPUT"),
        JOIN=Source.fromChildOutput("index", "OUTPUT"),
        PREDICATE=[0],  # intersects
        JOIN_FIELDS=["pool_01", "pool_02"],
        SUMMARIES=[6],  # mean
    )
    chain.step(
        "classify",
        classify,
        classified,
        INPUT=Source.fromChildOutput("summarise", "OUTPUT"),
        FIELDS=fields,
        FIELD_PATTERN="pool_*_mean",
        CLASSES=chain.borrow(classify, "CLASSES"),
    )
    chain.save()


if __name__ == "__main__":
    main()
