from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingFeedback

from ...algorithms.runtime.feedback import InputError
from ...algorithms.runtime.options import Options, setting
from ...algorithms.tables.data import Result
from .. import parameters as declare
from ..engine import client
from ..engine.failures import explain
from ..engine.installer import Installer, proxy_variables, recipe
from ..engine.interpreter import EngineError, Interpreter, built_record, find_interpreter
from ..inputs.request import Request
from ..monitor import Monitor
from ..tool import Tool


@dataclass(frozen=True)
class SetupOptions(Options):
    action: str = setting(
        "Auto",
        "Action",
        "Auto checks the engine, and builds one if there is none or it is broken. Check never installs anything. "
        "Rebuild always does.",
        choices=("Auto", "Check", "Rebuild"),
        main=True,
    )
    build: str = setting(
        "Auto",
        "Build (CPU: 0.4 GB to download; GPU: 3 GB)",
        "Auto keeps an earlier choice, or else is CPU. GPU is for NVIDIA cards; on a Mac, both use Apple's GPU.",
        choices=("Auto", "CPU", "GPU"),
        main=True,
    )


class Setup(Tool):
    """Builds or checks the engine: the private Python, with PyTorch, that does the mathematics.

    Run it once after installing the plugin. It takes a few minutes, can be cancelled, uses QGIS's proxy, and
    changes nothing in QGIS's own Python. It ends by training a small network, and says what it found.

    The CPU build is about 0.4 GB to download and 1.5 GB on disk; the GPU build, 3 GB and 6.5 GB. On Linux, the
    larger one is used if PyTorch's own server can't be reached.
    """

    key, title, section = "setup", "Set up the engine", "Engine"
    job = "jobs.setup:diagnose"
    records = (SetupOptions,)
    advanced = ("WHEELS",)
    words = {"PYTHON": "The engine's interpreter", "VERSIONS": "Its packages", "DEVICES": "Where it can train"}

    def inputs(self) -> Iterator[declare.Parameter]:
        help = "For a machine with no internet: a folder filled by 'pip download -r resources/requirements.txt'."
        yield declare.folder("WHEELS", "Folder of wheels", help)

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._proxy = proxy_variables()
        return super().prepareAlgorithm(parameters, context, feedback)

    @contextmanager
    def results(self, request: Request) -> Iterator[Result]:
        """Unlike the other tools, this starts no engine first: there may be none yet."""
        yield self._set_up(request)

    def _check(self, interpreter: Interpreter, monitor: Monitor) -> dict[str, str]:
        """In a worker of its own, since a warm one would hide an engine that no longer starts."""
        worker = client.Worker(interpreter)
        try:
            return {"python": interpreter.path, **worker.run(self.job, {}, monitor)}
        finally:
            worker.stop()

    def _existing(self, options: SetupOptions, build: str, monitor: Monitor) -> dict[str, str] | None:
        """What the present engine has, or None if one should be built."""
        try:
            interpreter = find_interpreter()
        except EngineError:
            if options.action == "Check":
                raise
            return None
        if interpreter.origin == "named" and options.action == "Rebuild":
            raise InputError(
                f"Your own engine, '{interpreter.path}', would be used in place of a new one. Clear that setting first."
            )
        if options.action == "Check" or interpreter.origin == "named":
            return self._check(interpreter, monitor)
        outdated = built_record().get("recipe") != recipe(build) if interpreter.origin == "built" else build == "GPU"
        if options.action == "Rebuild" or outdated:
            return None
        try:
            found = self._check(interpreter, monitor)
        except InputError as error:
            monitor.check()
            monitor.warn(f"The engine is broken, so it will be built again. {error}")
            return None
        # Building again can't mend the system's own libraries.
        return None if found["torch_problem"] and not explain(found["torch_problem"]) else found

    def _set_up(self, request: Request) -> Result:
        options, monitor = request.options(SetupOptions), request.monitor
        build = built_record().get("recipe", "CPU").split()[0] if options.build == "Auto" else options.build
        found = self._existing(options, build, monitor)
        if found is None:
            with Installer(build, request.values["WHEELS"], self._proxy, monitor).building() as interpreter:
                found = self._check(interpreter, monitor)
                client.stop_idle()
        monitor.info(f"Packages: {found['versions']}.")
        if problem := found["torch_problem"]:
            raise InputError(
                f"PyTorch won't load: {problem}. {explain(problem)} The tools that need no network still work: the "
                "graphs, lags, metrics, k-means, SFCM, OLS and SLX."
            )
        if build == "GPU" and "GPU" not in found["devices"]:
            monitor.warn("PyTorch finds no GPU, so the CPU will be used. Check that the NVIDIA driver is installed.")
        monitor.info(f"The engine is ready, and can train on: {found['devices']}.")
        return Result(figures={name: found[name.lower()] for name in self.words})
