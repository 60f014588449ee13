"""Which systems and Pythons can have an engine."""

from __future__ import annotations

import platform
import subprocess  # nosec B404
import sys

from ...algorithms.runtime.feedback import InputError

OLDEST_PYTHON, NEWEST_PYTHON = (3, 10), (3, 15)
"""The Pythons for which the tested releases of the packages have wheels."""
SUPPLIED_PYTHON = "3.15"
OLDEST_MACOS, OLDEST_DARWIN = 14, 23
"""The same system, by two names. An old program, such as QGIS 3's Python, is told only the second truly."""


def _under_rosetta() -> bool:
    """Whether this is an x86-64 program on Apple Silicon, as QGIS 3 is. The system tells it that the Mac is Intel's."""
    answer = subprocess.run(["/usr/sbin/sysctl", "-in", "sysctl.proc_translated"], capture_output=True)  # nosec B603
    return answer.stdout.strip() == b"1"


def check_system() -> None:
    """Refuse a computer for which the engine's PyTorch isn't made."""
    if sys.platform != "darwin":
        return
    if platform.machine() != "arm64" and not _under_rosetta():
        raise InputError(
            "This Mac has an Intel processor, and PyTorch is no longer made for those, so the engine can't be built. "
            "Nothing was downloaded. Use a Mac with Apple Silicon, Windows or Linux, or name a Python of your own on "
            "the plugin's options page."
        )
    if int(platform.release().split(".")[0]) < OLDEST_DARWIN:
        raise InputError(
            f"The engine's PyTorch needs macOS {OLDEST_MACOS} or later. Nothing was downloaded. Update macOS, and run "
            "this again."
        )


def why_not_qgis_python() -> str:
    """Why the engine can't be built from QGIS's own Python, or nothing if it can."""
    if sys.platform == "darwin":
        return "An environment made from QGIS's Python doesn't start on macOS"
    if not OLDEST_PYTHON <= sys.version_info[:2] <= NEWEST_PYTHON:
        return "The engine's packages aren't made for QGIS's Python {}.{}".format(*sys.version_info[:2])
    return ""


def supplied_python() -> str:
    """The Python to ask uv for. Under Rosetta, uv is an x86-64 program too, and would choose an x86-64 Python."""
    return f"cpython-{SUPPLIED_PYTHON}-macos-aarch64-none" if sys.platform == "darwin" else SUPPLIED_PYTHON
