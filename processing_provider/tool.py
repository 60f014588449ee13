"""What every tool does: read, run its job in a worker, write."""

from __future__ import annotations

import html
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, ClassVar

from qgis.core import (
    Qgis,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
)
from qgis.PyQt.QtGui import QIcon

from ..algorithms.runtime.about import ROOT, VERSION
from ..algorithms.runtime.feedback import InputError
from ..algorithms.runtime.options import Options, Setting
from ..algorithms.tables.data import Result
from . import parameters as declare
from .engine.alerts import alerts
from .engine.interpreter import EngineError
from .engine.session import Engine, start_engine, warm_up
from .inputs.reader import Reader
from .inputs.request import Request, close_inputs
from .monitor import Monitor
from .outputs.addresses import FileAddress
from .outputs.naming import NamingOptions
from .outputs.writer import Writer
from .passwords import scrub
from .provenance import Provenance
from .text import tr

ICON = ROOT / "resources" / "icon.svg"
GRAPH_FIGURES = {"LINKS": "Directed links", "ISLANDS": "Features with no neighbour", "COMPONENTS": "Connected pieces"}
SCORE_FIGURES = {"SED": "Mean squared distance to the class's mean", "CLUSTERED": "Per cent of areas clustered"}
GAP_FIGURES = {"INCOMPLETE": "Features that lacked some values", "UNCLASSIFIED": "Features left with no result"}
CLASS_FIELD = {"CLASS_FIELD": "The field that holds the classes"}
NAMING_RESULTS = {
    "FIELD_PREFIX": "The prefix that the new fields were given",
    "NEW_FIELDS": "The new fields' names, separated by semicolons",
}


class Tool(QgsProcessingAlgorithm):
    """A subclass sets the attributes below and defines `inputs`, `outputs` and `arguments`.

    Its docstring is its help. Its job's tables, files and figures go to the outputs of the same names.
    """

    key: ClassVar[str]
    title: ClassVar[str]
    section: ClassVar[str]
    job: ClassVar[str]
    """The function of `algorithms` to run, as "module:name"."""
    records: ClassVar[tuple[type[Options], ...]] = ()
    """The options records whose settings become parameters."""
    shown: ClassVar[tuple[str, ...]] = ()
    advanced: ClassVar[tuple[str, ...]] = ()
    """Parameters that this tool, unlike others, has outside or inside Advanced."""
    order: ClassVar[tuple[str, ...]] = ()
    """Parameters that come first in the dialog, or first under Advanced, in this order. The rest follow them."""
    figures: ClassVar[dict[str, str]] = {}
    """The numbers among the results, and what each is."""
    words: ClassVar[dict[str, str]] = {}
    """Likewise the text. One with `_FIELD` in its name lists columns, and gets the fields that they became."""

    def inputs(self) -> Iterator[declare.Parameter]:
        yield from ()

    def outputs(self) -> Iterator[declare.Parameter]:
        yield from ()

    def arguments(self, request: Request, reader: Reader) -> dict[str, Any]:
        """The job's keyword arguments."""
        raise NotImplementedError

    def imports(self, values: Mapping[str, Any]) -> list[str]:
        """What the job will import on demand, given these settings, for the worker to load ahead of need."""
        return []

    def model_path(self, request: Request) -> str:
        """The file of the model whose classes the outputs have, if any: where the explorer saves their names."""
        written = [each.address for each in request.destinations if each.name == "MODEL"]
        if written and isinstance(written[0], FileAddress):
            return str(written[0].path)
        return "" if request.values.get("CLASSES") else request.values.get("MODEL") or ""

    def name(self) -> str:
        return self.key

    def displayName(self) -> str:
        return tr(self.title)

    def group(self) -> str:
        return tr(self.section)

    def groupId(self) -> str:
        return self.section.lower().replace(" ", "")

    def icon(self) -> QIcon:
        return QIcon(str(ICON))

    def paragraphs(self) -> list[str]:
        return [" ".join(paragraph.split()) for paragraph in (self.__doc__ or "").split("\n\n")]

    def shortDescription(self) -> str:
        return tr(self.paragraphs()[0])

    def shortHelpString(self) -> str:
        return "\n".join(html.escape(tr(paragraph), quote=False) for paragraph in self.paragraphs())

    def createInstance(self) -> Tool:
        return type(self)()

    def _settings(self) -> dict[str, tuple[Setting, Any]]:
        return {name: entry for record in self.records for name, entry in record.settings().items()}

    def initAlgorithm(self, configuration: dict[str, Any] | None = None) -> None:
        settings = [declare.of_setting(name, *entry) for name, entry in self._settings().items()]
        inputs = list(self.inputs())
        folded = [each for each in inputs if each.flags() & Qgis.ProcessingParameterFlag.Advanced]
        declared = (*(each for each in inputs if each not in folded), *settings, *folded, *self.outputs())
        by_name = {parameter.name(): parameter for parameter in declared}
        # A field can be chosen only after its layer, so the main layer is always first.
        for name in dict.fromkeys((*list(by_name)[:1], *self.order, *by_name)):
            parameter = by_name[name]
            if name == "REPORT":  # the results viewer lists every tool's reports by this name alone
                parameter.setDescription(tr("Report: {}").format(self.displayName()))
            if name in (*self.shown, *self.advanced):
                parameter.setFlags(parameter.flags() ^ Qgis.ProcessingParameterFlag.Advanced)
            self.addParameter(parameter)
        for name, label in self.figures.items():
            self.addOutput(QgsProcessingOutputNumber(name, tr(label)))
        for name, label in (self.words | (NAMING_RESULTS if NamingOptions in self.records else {})).items():
            self.addOutput(QgsProcessingOutputString(name, tr(label)))

    def _modules(self, values: Mapping[str, Any], report: bool) -> list[str]:
        return [f".{self.job.split(':')[0]}", *self.imports(values), *[".reports.charts"] * report]

    def expect_run(self) -> None:
        """Start the engine now, on what a run with the default settings will need."""
        if self.key != "setup":
            defaults = {name: default for name, (_, default) in self._settings().items()}
            with suppress(InputError, OSError):  # the run will meet the same failure, and explain it
                warm_up(self._modules(defaults, self.parameterDefinition("REPORT") is not None))

    def createCustomParametersWidget(self, parent: Any = None) -> None:
        """QGIS asks for this as it opens the tool's dialog. The usual one will do."""
        self.expect_run()

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        settings = {name: setting for name, (setting, _) in self._settings().items()}
        self._request: Request | str
        self._writer: Writer | None = None
        try:
            self._request = Request(self, settings, parameters, context, Monitor(feedback))
        except InputError as error:
            self._request = str(error)  # raised from here, the message wouldn't reach a script
        return True

    def processAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> dict[str, Any]:
        try:
            return self._run(context)
        except (InputError, OSError) as error:
            if isinstance(error, EngineError) and self.key != "setup":
                alerts.engine_needed.emit(str(error))
            message = scrub(str(error))
        # Out here, the error's traceback has gone, and with it the features that were read.
        close_inputs(parameters, context)
        raise QgsProcessingException(message)

    def postProcessAlgorithm(self, context: QgsProcessingContext, feedback: QgsProcessingFeedback) -> dict[str, Any]:
        writer, self._writer = self._writer, None
        if writer:
            writer.reload(context.project())
        return {}

    def _run(self, context: QgsProcessingContext) -> dict[str, Any]:
        request, self._request = self._request, "The tool wasn't prepared."  # the features are freed when the run ends
        if isinstance(request, str):
            raise InputError(request)
        for record in self.records:
            request.options(record)
        with self.results(request) as result:
            return self._write(result, request, context)

    @contextmanager
    def results(self, request: Request) -> Iterator[Result]:
        """The job's results. The engine starts before any layer is read, and makes the report inside the block."""
        with start_engine(self._modules(request.values, "REPORT" in request.wanted), request.monitor) as engine:
            yield self.compute(request, Reader(request), engine)

    def compute(self, request: Request, reader: Reader, engine: Engine) -> Result:
        """Run the job. A tool that chooses between jobs overrides this, in place of `arguments`."""
        result: Result = engine.run(self.job, self.arguments(request, reader), report="REPORT" in request.wanted)
        return result

    def _write(self, result: Result, request: Request, context: QgsProcessingContext) -> dict[str, Any]:
        layers = ", ".join(f"'{source.name}'" for sources in request.sources.values() for source in sources)
        settings = ", ".join(f"{name}={value}" for name, value in request.values.items() if value not in (None, ""))
        history = f"Made by Spatial GNN {VERSION}, spatialgnn:{self.key}, from {layers} with {scrub(settings)}"
        metadata = Provenance(self.key, request.variables_used).metadata(history)
        writer = Writer(
            request.sources,
            request.options(NamingOptions),
            metadata,
            self.model_path(request),
            context,
            request.monitor,
        )
        results: dict[str, Any] = writer.write(result, request.destinations)
        self._writer = writer
        declared = self.figures | self.words
        results |= {key: value if value == value else None for key, value in result.figures.items() if key in declared}
        if names := writer.added:
            results.update(FIELD_PREFIX=names.prefix, NEW_FIELDS=";".join(names.added.values()))
            for key in (key for key in self.words if "_FIELD" in key and key in results):
                results[key] = ";".join(names.added.get(column, column) for column in results[key].split(";"))
        request.monitor.feedback.setProgress(100)
        return results
