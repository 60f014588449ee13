"""Writes resources/chains. Run it with `run.py chains` after changing a chain here, or a tool that one uses."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import headless
from qgis.core import (
    Qgis,
    QgsApplication,
    QgsProcessingModelAlgorithm,
    QgsProcessingModelChildAlgorithm,
    QgsProcessingModelOutput,
    QgsProcessingModelParameter,
)
from qgis.core import QgsProcessingModelChildParameterSource as Source
from qgis.PyQt.QtCore import QPointF

from spatial_gnn.algorithms.runtime.about import ROOT
from spatial_gnn.processing_provider.chains import OUTPUT_TITLE, TITLE


class Builder:
    def __init__(self, name: str, title: str, description: str) -> None:
        self.model = QgsProcessingModelAlgorithm(name, "Chains", "chains")
        self.inputs: list[str] = []
        self.help = {TITLE: title, "ALG_DESC": description, "SHORT_DESCRIPTION": description}

    def borrow(self, tool: str, parameter: str, name: str = "", *, required: bool = False) -> Source:
        """Make a tool's parameter an input of the chain."""
        definition = QgsApplication.processingRegistry().algorithmById(tool).parameterDefinition(parameter).clone()
        definition.setName(name or parameter)
        if required:
            definition.setFlags(definition.flags() & ~Qgis.ProcessingParameterFlag.Optional)
        component = QgsProcessingModelParameter(definition.name())
        component.setPosition(QPointF(130 + 230 * len(self.model.parameterComponents()), 60))
        self.model.addModelParameter(definition, component)
        self.inputs.append(definition.name())
        self.help[definition.name()] = definition.help()
        self.model.setParameterOrder(self.inputs)
        return Source.fromModelParameter(definition.name())

    def borrow_all(self, tool: str, *parameters: str) -> dict[str, Source]:
        return {parameter: self.borrow(tool, parameter) for parameter in parameters}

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
            label = child.algorithm().parameterDefinition(own).description()
            self.help[OUTPUT_TITLE.format(public)] = f"Report: {self.help[TITLE]}" if own == "REPORT" else label
            made[public].setPosition(place + QPointF(330, 30 + 50 * number))
        child.setModelOutputs(made)
        self.model.addChildAlgorithm(child)

    def save(self, folder: Path) -> None:
        self.model.setHelpContent(self.help)
        self.model.toFile(str(path := folder / f"{self.model.name()}.model3"))
        # Qt writes an element's attributes in an order that changes from run to run.
        root = ElementTree.fromstring(path.read_bytes())
        for element in root.iter():
            element.attrib = dict(sorted(element.attrib.items()))
        path.write_bytes(f"<!DOCTYPE model>\n{ElementTree.tostring(root, encoding='unicode')}\n".encode())


PREPARE, CLASSIFY, PROFILE = "spatialgnn:prepare", "spatialgnn:classify", "spatialgnn:profile"
TRAIN, EMBED, DISTRICTS = "spatialgnn:trainstreets", "spatialgnn:embedstreets", "spatialgnn:districts"
CLASSIFIED = {"OUTPUT": "output", "MODEL": "model", "REPORT": "report"}


def _prepare_and_classify(chain: Builder, variables: str, outputs: dict[str, str]) -> None:
    """`variables` is the result of prepare that lists the fields to classify on."""
    chain.step("prepare", PREPARE, **chain.borrow_all(PREPARE, "INPUT", "TABLES", "DENOMINATORS", "LOOKUP"))
    chain.step(
        "classify",
        CLASSIFY,
        outputs,
        INPUT=Source.fromChildOutput("prepare", "OUTPUT"),
        FIELD_PATTERN=Source.fromChildOutput("prepare", variables),
        POPULATION=Source.fromChildOutput("prepare", "POPULATION_FIELD"),
        CLASSES=chain.borrow(CLASSIFY, "CLASSES"),
    )


def counts_to_classes() -> Builder:
    chain = Builder(
        "counts_to_classes",
        "Classify areas from census tables",
        "Joins census tables to areas, turns their counts into percentages, and classifies the areas on those.",
    )
    _prepare_and_classify(chain, "VARIABLE_FIELDS", CLASSIFIED)
    return chain


def counts_to_profile() -> Builder:
    chain = Builder(
        "counts_to_profile",
        "Profile a customer list from census tables",
        "Classifies areas from census tables, and then finds which classes your customers, patients or incidents come "
        "from. The tables' count of people is the base of the index.",
    )
    _prepare_and_classify(chain, "PRUNED_FIELDS", {"OUTPUT": "classified", "MODEL": "model"})
    chain.step(
        "profile",
        PROFILE,
        {"OUTPUT": "output", "AREAS": "areas", "REPORT": "report"},
        INPUT=Source.fromChildOutput("classify", "OUTPUT"),
        CLASS_FIELD=Source.fromChildOutput("classify", "CLASS_FIELD"),
        MODEL=Source.fromChildOutput("classify", "MODEL"),
        POPULATION=Source.fromChildOutput("prepare", "POPULATION_FIELD"),
        LIST=chain.borrow(PROFILE, "LIST", required=True),
        **chain.borrow_all(PROFILE, "WEIGHT_FIELD", "LIST_KEY"),
    )
    return chain


def train_and_embed_streets() -> Builder:
    chain = Builder(
        "train_and_embed_streets",
        "Train a street model and map a city",
        "Trains a model of street form on some cities, and maps the street form of another with it.",
    )
    chain.step("train", TRAIN, {"MODEL": "model"}, **chain.borrow_all(TRAIN, "LAYERS", "DESIGN", "CLASSES", "STEPS"))
    chain.step(
        "embed",
        EMBED,
        {"JUNCTIONS": "junctions", "OUTPUT": "output", "REPORT": "report"},
        INPUT=chain.borrow(EMBED, "INPUT"),
        MODEL=Source.fromChildOutput("train", "MODEL"),
    )
    return chain


def classify_with_street_form() -> Builder:
    chain = Builder(
        "classify_with_street_form",
        "Classify areas with their street form",
        "Averages the form of the streets in each area, and classifies the areas on that and on their own variables.",
    )
    areas, fields = chain.borrow(CLASSIFY, "INPUT"), chain.borrow(CLASSIFY, "FIELDS")
    chain.step("embed", EMBED, INPUT=chain.borrow(EMBED, "INPUT", "STREETS"))
    chain.step(
        "summarise",
        DISTRICTS,
        INPUT=Source.fromChildOutput("embed", "OUTPUT"),
        CLASS_FIELD=Source.fromChildOutput("embed", "CLASS_FIELD"),
        AREAS=areas,
    )
    chain.step(
        "classify",
        CLASSIFY,
        CLASSIFIED,
        INPUT=Source.fromChildOutput("summarise", "OUTPUT"),
        FIELDS=fields,
        FIELD_PATTERN=Source.fromChildOutput("summarise", "MEAN_FIELDS"),
        CLASSES=chain.borrow(CLASSIFY, "CLASSES"),
    )
    return chain


if __name__ == "__main__":
    headless.start()
    for build in (counts_to_classes, counts_to_profile, train_and_embed_streets, classify_with_street_form):
        build().save(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "resources" / "chains")
