"""Builds the engine: a private virtual environment, in a new folder each time. QGIS's own Python is never changed."""

from __future__ import annotations

import hashlib
import json
import shutil
import subprocess  # nosec B404
import sys
import tempfile
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

from qgis.core import QgsNetworkAccessManager
from qgis.PyQt.QtNetwork import QNetworkProxy

from ...algorithms.runtime.about import ROOT
from ...algorithms.runtime.feedback import InputError
from ..monitor import Monitor
from ..passwords import scrub
from .client import TEMPORARY_FOLDERS, Process
from .failures import explain
from .interpreter import Interpreter, built_record, data_folder, python_in, qgis_python, record_file

REQUIREMENTS = (ROOT / "resources" / "requirements.txt").read_text(encoding="utf-8").split()
SIZES = {"CPU": (0.4, 1.5), "GPU": (3.0, 6.5)}
"""Gigabytes to download, and on disk."""
SUPPLIED_PYTHON = "3.12"
PIP = ("-m", "pip", "install", "--no-input", "--disable-pip-version-check", "--progress-bar=off", "--only-binary=:all:")


def recipe(build: str) -> str:
    """Changes when the engine should be built again."""
    return f"{build} {hashlib.sha256(' '.join(REQUIREMENTS).encode()).hexdigest()[:12]}"


def proxy_variables() -> dict[str, str]:
    """QGIS's proxy, as pip and uv read it. Where QGIS follows the system's, so do they."""
    manager = QgsNetworkAccessManager.instance()
    proxy = manager.fallbackProxy()
    if not proxy.hostName() or proxy.type() in (QNetworkProxy.ProxyType.NoProxy, QNetworkProxy.ProxyType.DefaultProxy):
        return {}
    scheme = "socks5h" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), safe='')}:{quote(proxy.password(), safe='')}@" if proxy.user() else ""
    address = f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}"
    direct = ",".join(urlsplit(url).hostname or url for url in manager.noProxyList() if url)
    variables = {"http_proxy": address, "https_proxy": address, "no_proxy": direct}
    return variables if sys.platform == "win32" else variables | {name.upper(): v for name, v in variables.items()}


class Installer:
    def __init__(self, build: str, wheels: str | None, proxy: dict[str, str], monitor: Monitor) -> None:
        self._build, self._wheels, self._proxy, self._monitor = build, wheels, proxy, monitor
        self._source = ["--no-index", "--find-links", Path(wheels).as_uri()] if wheels else []
        self._done, self._scratch = 0.0, ""

    def _announce(self) -> None:
        download, disk = SIZES["CPU" if sys.platform == "darwin" else self._build]
        fetched = f"from the wheels in '{self._wheels}'" if self._wheels else f"about {download} GB to download"
        self._monitor.info(f"Building the {self._build} engine in '{data_folder()}': {fetched}, and {disk} GB on disk.")
        if (free := shutil.disk_usage(data_folder()).free / 1e9) < disk + download:
            raise InputError(
                f"The engine needs {disk + download:.1f} GB while it is built, and only {free:.1f} GB is free."
            )

    def _run(self, program: Interpreter, *arguments: str) -> None:
        # The system's certificates are the ones that an organisation keeps up to date. Checks stay on.
        uv = {"UV_NATIVE_TLS": "1", "UV_NO_CACHE": "1", "UV_PYTHON_INSTALL_DIR": str(data_folder() / "python")}
        scratch = dict.fromkeys(TEMPORARY_FOLDERS, self._scratch)
        variables = program.variables() | uv | scratch | self._proxy | {"PIP_USER": "0", "PIP_NO_CACHE_DIR": "1"}
        process, recent = Process([program.path, *arguments], variables, subprocess.STDOUT), deque[str](maxlen=60)
        try:
            for line in filter(None, map(str.strip, process.lines(self._monitor))):
                recent.append(line)
                if (
                    line.startswith(("Downloading", "Installing", "Installed", "Processing"))
                    and ".metadata" not in line
                ):
                    self._monitor.info(line[:160])
                    self._done += (1 - self._done) / 25  # the number of packages isn't known beforehand
                    self._monitor.progress(self._done)
            code = process.child.wait()
        finally:
            process.kill()
        if code:
            last = " ".join(list(recent)[-2:])
            raise InputError(f"The engine couldn't be built. {explain(' '.join(recent))} The installer said: {last}")

    def _tried(self, program: Interpreter, *arguments: str) -> bool:
        try:
            self._run(program, *arguments)
        except InputError as error:
            self._monitor.check()
            self._monitor.feedback.pushDebugInfo(scrub(str(error)))
            return False
        return True

    def _uv(self, python: Interpreter | None) -> Interpreter | None:
        """The uv on the path, or else one fetched for this build alone."""
        folder = Path(self._scratch, "uv", "bin")
        if not (found := shutil.which("uv") or shutil.which("uv", path=folder)) and python:
            self._tried(python, *PIP, *self._source, "--target", str(folder.parent), "uv")
            found = shutil.which("uv", path=folder)
        return Interpreter(found, "built") if found else None

    def _make_environment(self, folder: Path) -> None:
        own = qgis_python()
        # An environment made from macOS QGIS's Python doesn't start.
        if not (own and sys.platform != "darwin" and self._tried(own, "-m", "venv", str(folder))):
            self._monitor.info(f"QGIS's Python can't make the environment, so uv supplies Python {SUPPLIED_PYTHON}.")
            if (uv := self._uv(own)) is None:
                raise InputError(
                    "QGIS's Python can't make an environment here, and uv couldn't be fetched to supply one. On Debian "
                    "or Ubuntu, install python3-venv; elsewhere, install uv."
                )
            self._run(
                uv,
                "venv",
                "--clear",
                "--seed",
                *self._source,
                "--managed-python",
                f"--python={SUPPLIED_PYTHON}",
                str(folder),
            )

    def _install_torch(self, python: Interpreter, torch: Sequence[str]) -> None:
        """The general index has the GPU build for Linux and the CPU one for Windows. uv knows where the rest are."""
        if not self._wheels and (sys.platform, self._build) in (("linux", "CPU"), ("win32", "GPU")):
            backend = "--torch-backend=" + ("cpu" if self._build == "CPU" else "auto")
            if (uv := self._uv(python)) and self._tried(
                uv, "pip", "install", f"--python={python.path}", backend, *torch
            ):
                return
            other = "GPU" if self._build == "CPU" else "CPU"
            self._monitor.warn(
                f"PyTorch's own server can't be reached, so the general {other} build is used, of about "
                f"{SIZES[other][0]} GB. Cancel now if you don't want that."
            )
        self._run(python, *PIP, *self._source, *torch)

    @contextmanager
    def building(self) -> Iterator[Interpreter]:
        """Yields a new engine to be checked. It replaces the old one only if the block ends well."""
        data_folder().mkdir(parents=True, exist_ok=True)
        self._announce()
        folder = Path(tempfile.mkdtemp(prefix="env", dir=data_folder()))
        try:
            with tempfile.TemporaryDirectory(prefix="env", dir=data_folder()) as self._scratch:
                self._make_environment(folder)
                python, torch = python_in(folder), [line for line in REQUIREMENTS if line.startswith("torch>")]
                self._run(python, *PIP, *self._source, *(line for line in REQUIREMENTS if line not in torch))
                self._install_torch(python, torch)
            yield python
            staged = record_file().with_suffix(".new")
            staged.write_text(json.dumps({"folder": folder.name, "recipe": recipe(self._build)}), encoding="utf-8")
            staged.replace(record_file())
        finally:
            for other in data_folder().glob("env*"):  # the old engine, this one if it failed, and any that a crash left
                if other.name != built_record().get("folder"):
                    shutil.rmtree(other, ignore_errors=True)
