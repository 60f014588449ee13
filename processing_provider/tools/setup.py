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
from ..engine.installer import Installer, recipe
from ..engine.interpreter import EngineError, Interpreter, built_record, data_folder, find_interpreter
from ..engine.network import network_of_qgis
from ..inputs.request import Request
from ..monitor import Monitor
from ..tool import Tool


@dataclass(frozen=True)
class SetupOptions(Options):
    action: str = setting(
        "Auto",
        "Action",
        "Auto checks the engine, and builds a new one only if it is missing, broken or out of date. Check reports on "
        "the engine and never installs anything. Rebuild always builds a new one.",
        choices=("Auto", "Check", "Rebuild"),
        main=True,
    )
    build: str = setting(
        "Auto",
        "Build (CPU: 0.4 GB to download; GPU: 3 GB)",
        "Auto keeps the choice that you made last time, or else chooses CPU. Choose GPU if you have an NVIDIA graphics "
        "card. On a Mac the choice makes no difference, since both builds can use Apple's GPU.",
        choices=("Auto", "CPU", "GPU"),
        main=True,
    )


class Setup(Tool):
    """Builds or checks the engine, which is the separate copy of Python that does the plugin's calculations.

    Run this once after you install the plugin, and again after an upgrade. It downloads PyTorch, PyTorch Geometric
    and the other packages that the tools need into a folder of their own, so nothing in QGIS's own Python changes.
    It takes a few minutes, uses QGIS's proxy settings and certificates, and can be cancelled.

    It ends by training a small network and reporting what it found. An engine that you already have is replaced only
    when the new one has passed that test.

    Choose the CPU build unless you have an NVIDIA graphics card. The CPU build is about 0.4 GB to download and takes
    1.5 GB on disk, and the GPU build is about 3 GB and takes 6.5 GB. On Linux, the larger build is used if PyTorch's
    own server can't be reached. A Mac needs Apple Silicon and macOS 14 or later.
    """

    key, title, section = "setup", "Set up the engine", "Engine"
    job = "jobs.setup:diagnose"
    records = (SetupOptions,)
    advanced = ("WHEELS",)
    words = {"PYTHON": "The engine's interpreter", "VERSIONS": "Its packages", "DEVICES": "Where it can train"}

    def inputs(self) -> Iterator[declare.Parameter]:
        help = (
            "On a machine with no internet, give a folder that holds the packages' files (wheels). Fill it on another "
            "machine with 'pip download -r resources/requirements.txt -c resources/constraints.txt'."
        )
        yield declare.folder("WHEELS", "Folder of wheels", help)

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> bool:
        self._network = network_of_qgis()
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
        built_from = built_record(data_folder()).get("recipe")
        outdated = built_from != recipe(build) if interpreter.origin == "built" else build == "GPU"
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

    def _has_engine(self, monitor: Monitor) -> bool:
        """Whether the present engine runs at least the tools that need no network."""
        try:
            self._check(find_interpreter(), monitor)
        except InputError:
            monitor.check()
            return False
        return True

    def _set_up(self, request: Request) -> Result:
        options, monitor = request.options(SetupOptions), request.monitor
        last_build = built_record(data_folder()).get("recipe", "CPU").split()[0]
        build = last_build if options.build == "Auto" else options.build
        found = self._existing(options, build, monitor)
        if found is None:
            installer = Installer(data_folder(), build, request.values["WHEELS"], self._network, monitor)
            with installer.building() as interpreter:
                found = self._check(interpreter, monitor)
                if (problem := found["torch_problem"]) and self._has_engine(monitor):
                    raise InputError(
                        f"The new engine's PyTorch won't load, so the engine that you had is kept: {problem}. "
                        + explain(problem)
                    )
                client.stop_idle()
        monitor.info(f"Packages: {found['versions']}.")
        if problem := found["torch_problem"]:
            advice = explain(problem) or "The networks need both torch and torch_geometric."
            raise InputError(
                f"PyTorch won't load: {problem}. {advice} The tools that need no network still work: the "
                "graphs, lags, metrics, k-means, SFCM, OLS and SLX."
            )
        if found["gpu_problem"]:
            monitor.warn(f"{found['gpu_problem']} The engine works all the same, on the CPU.")
        elif build == "GPU" and "GPU" not in found["devices"]:
            monitor.warn("PyTorch finds no GPU, so the CPU will be used. Check that the NVIDIA driver is installed.")
        monitor.info(f"The engine is ready, and can train on: {found['devices']}.")
        return Result(figures={name: found[name.lower()] for name in self.words})
