"""Resolves, downloads and installs the engine's requirements, for any system and at either end of their ranges."""

import hashlib
import os
import shutil
import sys

import environment
from environment import HOME, ROOT
from shell import call

REQUIREMENTS, CONSTRAINTS = (ROOT / "resources" / name for name in ("requirements.txt", "constraints.txt"))
PIP = (sys.executable, "-m", "pip")
UV_PLATFORMS = {
    "Windows": "x86_64-pc-windows-msvc",
    "macOS": "aarch64-apple-darwin",
    "Linux": "x86_64-manylinux_2_28",
    "Linux on Arm": "aarch64-manylinux_2_28",
}


def succeed(words, **options):
    """What a command printed. It must end well."""
    ended = call(words, **options)
    assert ended.returncode == 0, (ended.stdout + ended.stderr)[-8000:]
    return ended.stdout


def plain_variables():
    """This process's variables, less those that would lead another Python to QGIS's packages and data."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "GDAL", "PROJ"))}


def kept(name, recipe, make):
    """A folder under SPATIAL_GNN_HOME, which `make` fills the first time and whenever `recipe` has changed."""
    folder, digest = HOME / name, hashlib.sha256(repr(recipe).encode()).hexdigest()
    stamp = folder / "recipe.sha256"
    if not (stamp.exists() and stamp.read_text() == digest):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        make(folder)
        stamp.write_text(digest)
    return folder


def uv():
    def fetch(folder):
        succeed([*PIP, "install", "--target", folder, "--constraint", CONSTRAINTS, "uv"])

    return kept("uv", CONSTRAINTS.read_text(), fetch) / "bin" / "uv"


def resolve(system, python, resolution="highest", extra=()):
    """The "name==version" of every wheel that an engine would get. It fails if a package has none."""
    options = [f"--python-platform={UV_PLATFORMS[system]}", f"--python-version={python}", f"--resolution={resolution}"]
    command = [uv(), "pip", "compile", "--no-header", "--no-annotate", "--only-binary=:all:", *options]
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0", "UV_PYTHON": sys.executable}
    files = ["--constraint", CONSTRAINTS, REQUIREMENTS, "-"]
    return succeed([*command, *files], env=variables, input="\n".join(extra)).split()


def wheels(system, python, extra=()):
    """The folder that a user would carry to a "Windows" or "Linux" machine with no internet."""
    pins = resolve(system, python, extra=extra)
    linux = [f"manylinux_2_{minor}_x86_64" for minor in range(5, 29)] + ["manylinux2014_x86_64"]
    platforms = [f"--platform={name}" for name in (["win_amd64"] if system == "Windows" else linux)]
    wanted = ["--no-cache-dir", "--no-deps", "--only-binary=:all:", f"--python-version={python}", *platforms, *pins]
    return kept(f"wheels-{system}-{python}", pins, lambda folder: succeed([*PIP, "download", "-d", folder, *wanted]))


def conda_python(version, name, platform=None):
    recipe = HOME / f"{name}-recipe.yml"
    recipe.write_text(f"channels: [conda-forge, nodefaults]\ndependencies: [python={version}]\n")
    return environment.build(recipe, name, platform)


def engine_at(python, resolution, others):
    """The Python of an environment with the requirements at one end of their ranges, and `others` beside them."""
    pins = resolve("Linux", python, resolution)

    def install(folder):
        base = conda_python(python, f"python-{python}") / "bin" / "python"
        succeed([uv(), "venv", "--python", base, folder], env=plain_variables())
        succeed([uv(), "pip", "install", "--no-cache", "--python", folder, *pins, *others], env=plain_variables())

    return kept(f"engine-{resolution}", [python, pins, others], install) / "bin" / "python"
