"""Makes Processing parameters, so that a tool can declare each in a line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from qgis.core import (
    Qgis,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterString,
)
from qgis.core import QgsProcessingParameterDefinition as Parameter

from ..algorithms.runtime.options import TRUTH, Setting
from .text import tr

ANY_SHAPE = Qgis.ProcessingSourceType.VectorAnyGeometry
POINTS = Qgis.ProcessingSourceType.VectorPoint
LINES = Qgis.ProcessingSourceType.VectorLine
POLYGONS = Qgis.ProcessingSourceType.VectorPolygon
TABLE = Qgis.ProcessingSourceType.Vector
MODEL_FILES = "Spatial GNN models (*.safetensors)"
WEIGHTS_FILES = "GAL files (*.gal);;GWT files (*.gwt);;GraphML files (*.graphml)"
LEVEL_HELP = (
    "Lines with different values, such as a bridge and the road beneath, aren't joined where they share an inner "
    "vertex. OpenStreetMap needs none."
)


class Switch(QgsProcessingParameterEnum):
    """On, off, or left to the tool. A tick box can't show the third, but a script can still pass true or false."""

    def __init__(self, name: str, label: str) -> None:
        super().__init__(name, label, ["Auto", "On", "Off"], defaultValue="Auto", usesStaticStrings=True)

    def checkValueIsAcceptable(self, value: Any, context: Any = None) -> bool:
        return str(value).lower() in TRUTH or bool(super().checkValueIsAcceptable(value, context))


def _make(kind: Any, name: str, label: str, help: str, advanced: bool = False, **details: Any) -> Parameter:
    parameter = kind(name, tr(label), **details)
    parameter.setHelp(tr(help))
    if advanced:
        parameter.setFlags(parameter.flags() | Qgis.ProcessingParameterFlag.Advanced)
    return parameter


def of_setting(name: str, setting: Setting, default: Any) -> Parameter:
    if setting.is_field:
        return field(name, setting.label, setting.help, main=setting.main)
    if setting.kind is bool and default is None:
        return _make(Switch, name, setting.label, setting.help, not setting.main)
    details: dict[str, Any] = {"defaultValue": default, "optional": default in (None, "")}
    kind = QgsProcessingParameterBoolean if setting.kind is bool else QgsProcessingParameterString
    if setting.choices:
        kind = QgsProcessingParameterEnum
        details.update(options=list(setting.choices), usesStaticStrings=True)
    elif setting.kind in (int, float):
        kind, numbers = QgsProcessingParameterNumber, Qgis.ProcessingNumberParameterType
        limits = {"minValue": setting.least, "maxValue": setting.most}
        details.update({key: limit for key, limit in limits.items() if limit is not None})
        details["type"] = numbers.Integer if setting.kind is int else numbers.Double
    parameter = _make(kind, name, setting.label, setting.help, not setting.main, **details)
    if setting.kind is float and (setting.least or 1) >= 0.001:
        parameter.setMetadata({"widget_wrapper": {"decimals": 3}})
    return parameter


def layer(name: str, label: str, help: str, kind: Any = ANY_SHAPE, *, optional: bool = False) -> Parameter:
    return _make(QgsProcessingParameterFeatureSource, name, label, help, optional, types=[kind], optional=optional)


def layers(name: str, label: str, help: str, kind: Any, *, optional: bool = False, advanced: bool = False) -> Parameter:
    return _make(QgsProcessingParameterMultipleLayers, name, label, help, advanced, layerType=kind, optional=optional)


def field(
    name: str,
    label: str,
    help: str,
    *,
    of: str = "INPUT",
    many: bool = False,
    optional: bool = True,
    main: bool = False,
) -> Parameter:
    details = {"parentLayerParameterName": of, "allowMultiple": many, "optional": optional}
    return _make(QgsProcessingParameterField, name, label, help, optional and not main, **details)


def text(name: str, label: str, help: str) -> Parameter:
    return _make(QgsProcessingParameterString, name, label, help, True, optional=True)


def flag(name: str, label: str, help: str) -> Parameter:
    return _make(QgsProcessingParameterBoolean, name, label, help, True, defaultValue=False)


def file(name: str, label: str, help: str, kinds: str, *, optional: bool = False, advanced: bool = False) -> Parameter:
    return _make(QgsProcessingParameterFile, name, label, help, advanced, fileFilter=tr(kinds), optional=optional)


def folder(name: str, label: str, help: str) -> Parameter:
    return _make(
        QgsProcessingParameterFile,
        name,
        label,
        help,
        behavior=Qgis.ProcessingFileParameterBehavior.Folder,
        optional=True,
    )


def sink(name: str, label: str, help: str, kind: Any = ANY_SHAPE, *, by_default: bool = True) -> Parameter:
    details = {"type": kind, "optional": True, "createByDefault": by_default}
    return _make(QgsProcessingParameterFeatureSink, name, label, help, **details)


def file_output(name: str, label: str, help: str, kinds: str, *, optional: bool = True) -> Parameter:
    return _make(QgsProcessingParameterFileDestination, name, label, help, fileFilter=tr(kinds), optional=optional)


def model_output(help: str, *, always: bool = False) -> Parameter:
    """With `always`, a model that is given no file goes to a temporary one, where a chain's next step can find it."""
    parameter = file_output("MODEL", "Model", help, MODEL_FILES)
    parameter.setMetadata({"always": always})
    return parameter


def report() -> Parameter:
    return file_output("REPORT", "Report", "One web page that needs no other file.", "HTML files (*.html)")


def variables(help: str, label: str = "Variables (or a pattern, under Advanced)") -> Iterator[Parameter]:
    yield field("FIELDS", label, f"{help} Text fields that hold numbers are fine.", many=True, main=True)
    yield text(
        "FIELD_PATTERN",
        "Variables by pattern",
        "Adds every field that fits, such as emb_* or pct_*;rate_*. Use it in the modeler, which can't list the "
        "fields of an earlier step.",
    )


def edges() -> Iterator[Parameter]:
    yield layer(
        "EDGES",
        "Your own edges",
        "Links to use in place of the graph above. With an id field: any table with 'source' and 'target', where "
        "the source takes in the target's values. Without: lines, which link the features that their ends fall on, "
        "one way if they have a 'source' field and both ways if not.",
        TABLE,
        optional=True,
    )
    yield field("ID_FIELD", "Id field", "The field, different on every row, that 'source' and 'target' refer to.")
    yield field("WEIGHT_FIELD", "Weight of your edges", "Blank uses a field called 'weight', if any.", of="EDGES")
    yield flag("ADD_EDGES", "Add your edges to the graph", "Keeps the graph's links too: to add a ferry, say.")


def areas() -> Iterator[Parameter]:
    yield layer("INPUT", "Areas", "Polygons or points, with a field for each variable.")
    yield from variables("Percentages or rates, and not raw counts.")
    yield from edges()


def profiles() -> Parameter:
    help = "A row for each class and variable: its mean, and its index, where 100 is the mean of all."
    return sink("PROFILES", "Profiles", help, TABLE, by_default=False)


def streets(*, measured: bool = False) -> Iterator[Parameter]:
    help = "OpenStreetMap ways, OSMnx exports, official centre lines and two-point segments all work."
    yield layer("INPUT", "Streets", help, LINES)
    yield field("LEVEL_FIELD", "Level field", LEVEL_HELP)
    if measured:
        help = "Streets outside these polygons give context, and get no result."
        yield layer("STUDY_AREA", "Study area", help, POLYGONS, optional=True)
        help = (
            "Says which streets are one-way: yes, no and -1; true and false; FT and TF; or Geofabrik's B, F and T. "
            "It changes only the measures of directed edges."
        )
        yield field("ONE_WAY_FIELD", "One-way field", help)
