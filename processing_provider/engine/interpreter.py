"""Finds the engine's interpreter, and the process variables to start it with.

Like the client and the installer, this module can be imported without QGIS, so that they can be tested on systems
for which we have none.
"""

from __future__ import annotations

import hashlib
import importlib.util
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from ...algorithms.runtime.feedback import InputError

CORE_PACKAGES = ("scipy", "sklearn", "shapely", "pyproj", "numba", "psutil", "safetensors")
QGIS_VARIABLES = ("PYTHON", "GDAL_", "PROJ_", "QT_", "QGIS_", "GEOTIFF_", "OSGEO4W_", "O4W_")
MISLEADING = ("PYTHONEXECUTABLE", "__PYVENV_")
"""These make any Python take itself for another. OSGeo4W sets the first, and then `venv` puts pip in QGIS's Python."""
NO_BYTECODE = "PYTHONDONTWRITEBYTECODE"
"""With this, every run would compile the engine's modules again."""
CPP_RUNTIME = "vcruntime140.dll"


class EngineError(InputError):
    """The engine is missing or can't do the job, which `setup` can mend."""


@dataclass(frozen=True)
class Interpreter:
    """`origin` is "named" by the user, "built" by `setup`, or "QGIS" for QGIS's own."""

    path: str
    origin: str

    def variables(self) -> dict[str, str]:
        """This process's variables, less those that would lead the interpreter to another's files."""
        unwanted = (*MISLEADING, NO_BYTECODE) if self.origin == "QGIS" else MISLEADING + QGIS_VARIABLES
        variables = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
        if self.origin != "QGIS":
            roots = _qgis_roots()
            for name in {"PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"} & variables.keys():
                entries = variables[name].split(os.pathsep)
                kept = [entry for entry in entries if not any(Path(entry).is_relative_to(root) for root in roots)]
                # QGIS's copy may be the only C++ runtime that Windows has. It comes last, behind any other.
                runtime = [entry for entry in entries if entry not in kept and Path(entry, CPP_RUNTIME).is_file()]
                variables[name] = os.pathsep.join([str(Path(self.path).parent)] * (name == "PATH") + kept + runtime)
        return {**variables, "PYTHONUTF8": "1", "MPLBACKEND": "Agg"}


def _qgis_roots() -> list[Path]:
    """The folders that QGIS's installer owns. A Linux distribution's QGIS has none: it shares the system's."""
    bundles = [folder for folder in Path(sys.executable).parents if folder.suffix == ".app"]
    named = [Path(root)] if (root := os.environ.get("OSGEO4W_ROOT")) else []
    return bundles + named + [Path(sys.prefix)] * (Path(sys.prefix) / "conda-meta").is_dir()


def data_folder() -> Path:
    """Where the plugin keeps things between runs. It belongs to the QGIS profile, and outlives an upgrade."""
    from qgis.core import QgsApplication

    profile = Path(QgsApplication.qgisSettingsDirPath())
    if sys.platform == "win32" and (local := os.environ.get("LOCALAPPDATA")):
        # A profile roams with its user, and lies too deep for PyTorch's files to fit in 260 characters.
        return Path(local, "sgnn", hashlib.sha256(str(profile).encode()).hexdigest()[:6])
    return profile / "spatial_gnn"


def qgis_python(prefix: str = sys.exec_prefix, executable: str = sys.executable) -> Interpreter | None:
    """QGIS's own interpreter. On Windows and macOS, `sys.executable` is QGIS itself."""
    versioned, beside = f"python{sys.version_info.major}.{sys.version_info.minor}", Path(executable).parent
    places = (
        Path(prefix, "python.exe"),  # OSGeo4W, the Windows installer and conda on Windows
        Path(prefix, "bin", versioned),  # Linux, and conda elsewhere
        beside / "python",  # QGIS 4's macOS bundle, where it is a wrapper that sets PYTHONHOME
        beside / "bin" / "python3",  # QGIS 3's macOS bundle
        Path(prefix, "tools", "python3", versioned),  # builds made with vcpkg
    )
    return next((Interpreter(str(place), "QGIS") for place in places if place.is_file()), None)


def python_in(environment: Path) -> Interpreter:
    return Interpreter(str(environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")), "built")


def record_file(home: Path) -> Path:
    """Names the engine that was built in `home`. It is written last, so a half-built one is never found."""
    return home / "engine.json"


def built_record(home: Path) -> dict[str, str]:
    try:
        return dict(json.loads(record_file(home).read_text(encoding="utf-8")))
    except (OSError, ValueError):
        return {}


def _named(name: str) -> Interpreter:
    if (path := shutil.which(os.path.expanduser(name.strip('" ')))) is None:
        raise InputError(
            f"The engine's Python is set to '{name}', which isn't a program. Correct or clear it, in "
            "SPATIAL_GNN_PYTHON or on the plugin's options page."
        )
    return Interpreter(os.path.abspath(path), "named")


def find_interpreter() -> Interpreter:
    """The one that the user named, or else the one that `setup` built, or else QGIS's own if it has the packages."""
    if name := os.environ.get("SPATIAL_GNN_PYTHON"):
        return _named(name)
    from ..settings import named_python
    from ..text import tr

    if name := named_python():
        return _named(name)
    if folder := built_record(data_folder()).get("folder"):
        if not Path((built := python_in(data_folder() / folder)).path).exists():
            raise EngineError(
                tr("Spatial GNN's engine has lost its Python: run 'Set up the engine' (spatialgnn:setup).")
            )
        return built
    if (own := qgis_python()) and all(importlib.util.find_spec(package) for package in CORE_PACKAGES):
        return own
    raise EngineError(tr("Spatial GNN has no engine yet: run 'Set up the engine' (spatialgnn:setup) once to build it."))
