"""Builds the conda-forge environment of environment.yml, and a private QGIS profile inside it."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HOME = Path(os.environ.get("SPATIAL_GNN_HOME") or Path.home() / ".cache" / "spatial-gnn").resolve()

FETCH_MICROMAMBA = """
import asyncio, sys
from rattler import VirtualPackage, install, solve

async def main():
    records = await solve(["conda-forge"], ["micromamba"], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=sys.argv[1], show_progress=False)

asyncio.run(main())
"""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def _call(*command: object, env: dict[str, str] | None = None) -> None:
    """Run an installer, leaving stdin and stdout to the command that the user asked for."""
    words = [str(word) for word in command]
    if subprocess.call(words, stdin=subprocess.DEVNULL, stdout=sys.stderr, env=env):
        raise SystemExit(f"Set-up stopped because {words[0]} failed. Mend the error above and run this again.")


def _installer() -> str:
    for name in ("micromamba", "mamba", "conda"):
        if found := shutil.which(name):
            return found
    prefix = HOME / "micromamba"
    program = prefix / ("Library/bin/micromamba.exe" if os.name == "nt" else "bin/micromamba")
    if not program.exists():
        say("Fetching micromamba...")
        rattler = HOME / "rattler"
        _call(sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--target", rattler, "py-rattler")
        _call(sys.executable, "-c", FETCH_MICROMAMBA, prefix, env={**os.environ, "PYTHONPATH": str(rattler)})
    return str(program)


def build(recipe: Path = ROOT / "environment.yml", name: str = "env", platform: str | None = None) -> Path:
    """The prefix of `recipe`'s environment, built first if it is missing, unfinished or out of date.

    `platform` is conda's name for another system, such as "win-64".
    """
    prefix = HOME / name
    stamp = prefix / "recipe.sha256"
    digest = hashlib.sha256(recipe.read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == digest:
        return prefix
    say(f"Building {recipe.name} in {prefix}: up to 1 GB to download, 5 GB on disk, a few minutes.")
    installer = _installer()
    shutil.rmtree(prefix, ignore_errors=True)
    # The installer writes a temporary file beside the recipe, and a checkout can be read-only.
    HOME.mkdir(parents=True, exist_ok=True)
    copy = shutil.copyfile(recipe, HOME / f"{name}.yml")
    variables = {"MAMBA_ROOT_PREFIX": str(HOME / "mamba"), **os.environ} | (
        {"CONDA_SUBDIR": platform} if platform else {}
    )
    _call(installer, "env", "create", "--yes", "--quiet", "--prefix", prefix, "--file", copy, env=variables)
    stamp.write_text(digest)
    return prefix


def activated(prefix: Path) -> dict[str, str]:
    """Process variables for programs of the environment at `prefix`."""
    variables = {k: v for k, v in os.environ.items() if k not in ("PYTHONHOME", "PYTHONPATH")}
    if os.name == "nt":
        qgis = prefix / "Library"
        programs, share, python = [prefix, qgis / "bin", prefix / "Scripts"], qgis / "share", qgis / "python"
    else:
        qgis = prefix
        programs, share, python = [prefix / "bin"], prefix / "share", prefix / "share/qgis/python"
    variables.update(
        PATH=os.pathsep.join([*map(str, programs), os.environ.get("PATH", "")]),
        PYTHONPATH=os.pathsep.join([str(python), str(python / "plugins")]),
        PYTHONNOUSERSITE="1",
        CONDA_PREFIX=str(prefix),
        QGIS_PREFIX_PATH=str(qgis),
        GDAL_DATA=str(share / "gdal"),
        GDAL_DRIVER_PATH=str(qgis / "lib/gdalplugins"),
        PROJ_DATA=str(share / "proj"),
    )
    return variables


def profile(prefix: Path) -> Path:
    """A folder of QGIS profiles whose default one has this checkout linked in and enabled."""
    folder = HOME / "profiles" / hashlib.sha256(f"{ROOT}{prefix}".encode()).hexdigest()[:12]
    default = folder / "profiles" / "default"
    link = default / "python" / "plugins" / "spatial_gnn"
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(ROOT, target_is_directory=True)
    settings = default / ("qgis.org" if sys.platform == "darwin" else "QGIS") / "QGIS3.ini"
    if not settings.exists():
        settings.parent.mkdir(exist_ok=True)
        settings.write_text(
            "[PythonPlugins]\nspatial_gnn=true\nprocessing=true\ngrassprovider=false\n"
            "[core]\nNewsFeed\\httpsfeedqgisorg\\disabled=true\n"
        )
    return folder
