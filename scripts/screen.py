"""Runs a script inside the real QGIS desktop on a virtual screen, for the tests, the benchmarks and the pictures."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

LAUNCHER = """
import faulthandler, json, os, runpy, traceback
from pathlib import Path
from qgis.PyQt.QtCore import QTimer
from qgis.utils import iface

def launch():
    folder = Path(os.environ["SPATIAL_GNN_SCREEN"])
    script, given, seconds = json.loads((folder / "given.json").read_text())
    faulthandler.dump_traceback_later(seconds, exit=True, file=2)  # says where it hung
    try:
        outcome = {"result": runpy.run_path(script)["main"](iface, given)}
    except BaseException:
        outcome = {"error": traceback.format_exc()}
    (folder / "outcome.json").write_text(json.dumps(outcome))
    os._exit(0)  # QGIS would ask whether to save the project

QTimer.singleShot(500, launch)
"""


def run_desktop(script: Path, given: Any = None, *, seconds: int = 300, variables: dict[str, str] | None = None) -> Any:
    """What the script's `main(iface, given)` returns. QGIS uses the profiles that QGIS_CUSTOM_CONFIG_PATH names."""
    variables = dict(variables or os.environ)
    server = ["Xvfb", "-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp"]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(server, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as screen,
    ):
        try:
            Path(folder, "given.json").write_text(json.dumps([str(script), given, seconds]))
            Path(folder, "launch.py").write_text(LAUNCHER)
            display = f":{screen.stdout.readline().strip()}"  # type: ignore[union-attr]
            variables |= {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "SPATIAL_GNN_SCREEN": folder}
            options = ["--nologo", "--noversioncheck", "--profiles-path", variables["QGIS_CUSTOM_CONFIG_PATH"]]
            command = ["qgis", *options, "--code", str(Path(folder, "launch.py"))]
            ended = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=seconds + 120)
        finally:
            screen.terminate()
        if not Path(folder, "outcome.json").exists():
            raise RuntimeError(f"QGIS ended early, with code {ended.returncode}: {ended.stderr[-3000:]}")
        outcome = json.loads(Path(folder, "outcome.json").read_text())
    if "error" in outcome:
        raise RuntimeError(outcome["error"])
    return outcome["result"]
