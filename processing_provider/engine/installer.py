"""Builds the engine: a private virtual environment, in a new folder each time. QGIS's own Python is never changed."""

from __future__ import annotations

import ast
import contextlib
import hashlib
import json
import re
import shutil
import subprocess  # nosec B404
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ...algorithms.runtime.about import ROOT
from ...algorithms.runtime.feedback import InputError
from ...algorithms.runtime.staging import new_folder, remove_folder
from . import systems
from .client import TEMPORARY_FOLDERS, Process
from .failures import explain
from .interpreter import Interpreter, built_record, python_in, qgis_python, record_file
from .network import Network

if TYPE_CHECKING:
    from ..monitor import Monitor

REQUIREMENTS = re.findall(r"(?m)^\w.*", (ROOT / "resources" / "requirements.txt").read_text(encoding="utf-8"))
CONSTRAINTS = ROOT / "resources" / "constraints.txt"
SIZES = {"CPU": (0.4, 1.5), "GPU": (3.0, 6.5)}
"""Gigabytes to download, and on disk."""
PIP = ("-m", "pip", "install", "--no-input", "--disable-pip-version-check", "--progress-bar=off", "--only-binary=:all:")
REDIRECTS = ("PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON", "PIP_REQUIRE_VIRTUALENV")
"""Variables that would send the packages somewhere else."""
WHERE_PIP_IS = "import pip; print(pip.__file__)"


class StepFailed(Exception):
    """An installer's program failed. The build may have another way."""

    def __init__(self, lines: list[str]) -> None:
        super().__init__(f"{explain(' '.join(lines))} The installer said: {' '.join(lines[-2:])}".strip())


def recipe(build: str) -> str:
    """Changes when the engine should be built again."""
    return f"{build} {hashlib.sha256(' '.join(REQUIREMENTS).encode()).hexdigest()[:12]}"


class Installer:
    """Builds a "CPU" or "GPU" engine in `home`, from a folder of `wheels` if there is one."""

    def __init__(self, home: Path, build: str, wheels: str | None, network: Network, monitor: Monitor) -> None:
        self._home, self._build, self._wheels, self._network, self._monitor = home, build, wheels, network, monitor
        # pip and uv split these options' values at spaces, unless they are URLs.
        self._source = [f"--constraint={CONSTRAINTS.as_uri()}"]
        if wheels:
            self._source = ["--no-index", f"--find-links={Path(wheels).absolute().as_uri()}"]
        self._done, self._scratch = 0.0, home
        self._connection: dict[str, str] = {}

    def _announce(self, build: str) -> None:
        download, disk = SIZES["CPU" if sys.platform == "darwin" else build]
        fetched = f"from the wheels in '{self._wheels}'" if self._wheels else f"about {download} GB to download"
        self._monitor.info(f"Building the {build} engine in '{self._home}': {fetched}, and {disk} GB on disk.")
        if (free := shutil.disk_usage(self._home).free / 1e9) < disk + download:
            raise InputError(
                f"The engine needs {disk + download:.1f} GB while it is built, and only {free:.1f} GB is free."
            )

    def _variables(self, program: Interpreter) -> dict[str, str]:
        inherited = {name: value for name, value in program.variables().items() if not name.startswith(REDIRECTS)}
        pip = {"PIP_USER": "0", "PIP_NO_CACHE_DIR": "1"}
        uv = {"UV_NO_CACHE": "1", "UV_SYSTEM_CERTS": "1", "UV_PYTHON_INSTALL_DIR": str(self._home / "python")}
        return inherited | pip | uv | dict.fromkeys(TEMPORARY_FOLDERS, str(self._scratch)) | self._connection

    def _run(self, program: Interpreter, *arguments: str) -> list[str]:
        """The lines that a program printed."""
        try:
            process = Process([program.path, *arguments], self._variables(program), subprocess.STDOUT)
        except InputError as error:
            raise StepFailed([str(error)]) from error
        lines = []
        try:
            for line in filter(None, map(str.strip, process.lines(self._monitor))):
                lines.append(line)
                if re.match("Downloading|Installing|Installed|Processing", line) and ".metadata" not in line:
                    self._monitor.info(line[:160])
                    self._done += (1 - self._done) / 25  # the number of packages isn't known beforehand
                    self._monitor.progress(self._done)
            code = process.child.wait()
        finally:
            process.kill()
        if code:
            raise StepFailed(lines[-60:] or [f"nothing, and ended with code {code}."])
        return lines

    def _connect(self, python: Interpreter | None) -> None:
        """Give pip and uv the proxy and the certificates, among them any that the settings of `python`'s pip name."""
        settings: list[str] = []
        if python:
            with contextlib.suppress(StepFailed):  # it has no pip
                settings = self._run(python, "-m", "pip", "config", "list")
        named = re.findall(r"(?m)^(?:global|install)\.cert=(.+)", "\n".join(settings))
        self._connection = self._network.variables(self._scratch / "authorities.pem", map(ast.literal_eval, named))

    def _uv(self, python: Interpreter | None) -> Interpreter:
        """The uv on the path, or else one fetched for this build alone."""
        folder = self._scratch / "uv" / "bin"
        if not (found := shutil.which("uv") or shutil.which("uv", path=folder)) and python:
            self._run(python, *PIP, *self._source, "--target", str(folder.parent), "uv")
            found = shutil.which("uv", path=folder)
        if not found:
            raise StepFailed(["uv wasn't found."])
        return Interpreter(found, "built")

    def _add_pip(self, folder: Path) -> None:
        """Finish a bare environment. With a pip that isn't its own, the packages would go into another Python."""
        if sys.platform == "win32":
            libraries = Path(__file__).with_name("windows_libraries.py")
            shutil.copyfile(libraries, folder / "Lib" / "site-packages" / "sitecustomize.py")
        self._run(python_in(folder), "-m", "ensurepip")
        found = self._run(python_in(folder), "-c", WHERE_PIP_IS)[-1]
        if not Path(found).resolve().is_relative_to(folder.resolve()):
            raise StepFailed([f"The environment has no pip of its own, and uses '{found}'."])

    def _make_environment(self, folder: Path) -> None:
        own = qgis_python()
        reason = systems.why_not_qgis_python() if own else "QGIS's Python wasn't found"
        if own and not reason:
            with contextlib.suppress(StepFailed):
                self._run(own, "-m", "venv", "--without-pip", str(folder))
                self._add_pip(folder)
                return
            reason = "QGIS's Python can't make an environment here"
        self._monitor.info(f"{reason}, so uv supplies Python {systems.SUPPLIED_PYTHON}.")
        self._connect(own)
        try:
            uv = self._uv(own)
        except StepFailed as failure:
            remedy = "Install python3-venv, or uv." if sys.platform == "linux" else "Install uv."
            raise InputError(f"{reason}, and uv couldn't be fetched to supply another. {remedy} {failure}") from failure
        remove_folder(folder)
        self._run(uv, "venv", "--no-project", "--managed-python", f"--python={systems.supplied_python()}", str(folder))
        self._add_pip(folder)

    def _install(self, python: Interpreter) -> None:
        """The general index has PyTorch's GPU build for Linux and its CPU one for Windows. uv finds the others."""
        self._connect(python)
        if not self._wheels and (sys.platform, self._build) in (("linux", "CPU"), ("win32", "GPU")):
            backend = "--torch-backend=" + ("cpu" if self._build == "CPU" else "auto")
            torch = [line for line in REQUIREMENTS if line.startswith("torch>")]
            self._run(python, *PIP, *self._source, *(line for line in REQUIREMENTS if line not in torch))
            try:
                self._run(self._uv(python), "pip", "install", f"--python={python.path}", *self._source, backend, *torch)
                return
            except StepFailed as failure:
                other = "GPU" if self._build == "CPU" else "CPU"
                self._monitor.warn(
                    f"PyTorch's own server didn't supply its {self._build} build, so the general {other} build is "
                    f"used, of about {SIZES[other][0]} GB. Cancel now if you don't want that. {failure}"
                )
                self._announce(other)
        self._run(python, *PIP, *self._source, *REQUIREMENTS)

    @contextlib.contextmanager
    def building(self) -> Iterator[Interpreter]:
        """Yields a new engine to be checked. It replaces the old one only if the block ends well."""
        systems.check_system()
        self._home.mkdir(parents=True, exist_ok=True)
        self._announce(self._build)
        try:
            folder, self._scratch = new_folder(self._home, "env"), new_folder(self._home, "env")
            try:
                self._make_environment(folder)
                self._install(python_in(folder))
            except StepFailed as failure:
                raise InputError(f"The engine couldn't be built. {failure}") from failure
            yield python_in(folder)
            staged = self._scratch / "engine.json"
            staged.write_text(json.dumps({"folder": folder.name, "recipe": recipe(self._build)}), encoding="utf-8")
            staged.replace(record_file(self._home))
        finally:
            for other in self._home.glob("env*"):  # the old engine, this one if it failed, and any that a crash left
                if other.name != built_record(self._home).get("folder"):
                    remove_folder(other)
