"""Windows' own Python, laid out as OSGeo4W lays it out, and run under Wine. There is no Windows QGIS here."""

import shutil

import debian
import releases
from releases import PIP, conda_python, kept, succeed

PYTHON = "3.12"
RUNTIME = ("vcruntime140*.dll", "msvcp140*.dll", "concrt140.dll", "vcomp140.dll")
EXTRA = ("numpy<2.3", "pytest")
"""The OpenBLAS in later NumPys faults under Wine on some processors."""


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def wheels():
    return releases.wheels("Windows", PYTHON, EXTRA)


def _lay_out(root):
    """As in OSGeo4W, the C++ runtime and OpenSSL lie in `bin`, and only the base Python's own start-up adds that."""
    conda, home = conda_python(PYTHON, "python-windows", "win-64"), root / "apps" / "Python312"
    shutil.copytree(conda / "Library" / "bin", root / "bin")
    for name in ("DLLs", "Lib"):
        shutil.copytree(conda / name, home / name)
    for pattern in ("python*.exe", "python*.dll", "zlib.dll", "ucrtbase.dll"):
        for file in conda.glob(pattern):
            shutil.copy(file, home)
    shutil.copy(conda / "Library" / "bin" / "ffi-8.dll", home / "DLLs")
    (home / "DLLs" / "_wmi.pyd").unlink()  # Python does without it, and Wine's WMI is incomplete
    packages = home / "Lib" / "site-packages"
    (packages / "sitecustomize.py").write_text(
        "import os, sys\nos.add_dll_directory(os.path.join(sys.prefix, '..', '..', 'bin'))\n"
    )
    wanted = ["--no-index", "--find-links", wheels(), "--platform=win_amd64", f"--python-version={PYTHON}"]
    succeed(
        [*PIP, "install", "--only-binary=:all:", "--target", packages, *wanted, "numpy", "pytest", "colorama", "psutil"]
    )


def _boot(prefix):
    """A Windows that has never had the Visual C++ Redistributable."""
    succeed([*debian.inside(), "sh", "-c", "wineboot --init && wineserver --wait"], env=_variables(prefix))
    for pattern in RUNTIME:
        for file in (prefix / "drive_c" / "windows" / "system32").glob(pattern):
            file.unlink()


def _variables(prefix):
    native = "vcruntime140,vcruntime140_1,msvcp140,msvcp140_1,msvcp140_2,msvcp140_atomic_wait,concrt140,vcomp140"
    return debian.VARIABLES | {
        "WINEPREFIX": str(prefix),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": f"{native}=n;ucrtbase=n,b;winedbg.exe,mscoree,mshtml=d",
        "KMP_AFFINITY": "disabled",
    }


def python(*folders):
    """The command and the variables of QGIS's Python on Windows, with all that OSGeo4W exports."""
    root = kept("OSGeo4W", [PYTHON, EXTRA], _lay_out)
    home = root / "apps" / "Python312"
    exported = {
        "OSGEO4W_ROOT": root,
        "PYTHONHOME": home,
        "PYTHONEXECUTABLE": home / "python.exe",
        "GDAL_DATA": root / "apps" / "gdal" / "share" / "gdal",
        "PROJ_DATA": root / "share" / "proj",
        "SSL_CERT_FILE": root / "bin" / "curl-ca-bundle.crt",
        "WINEPATH": root / "bin",
    }
    variables = _variables(kept("wine", [debian.PACKAGES, RUNTIME], _boot))
    variables |= {name: windows_path(path) for name, path in exported.items()}
    return [*debian.inside(*folders), "wine", home / "python.exe"], variables
