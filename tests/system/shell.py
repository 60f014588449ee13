"""Runs the real qgis_process, as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "resources" / "samples"
COUNTIES, STREETS = str(SAMPLES / "midwest_counties.gpkg"), str(SAMPLES / "coquimbo_streets.gpkg")
RUN = [sys.executable, str(ROOT / "scripts" / "run.py")]


def command(tool, program=(*RUN, "process"), **inputs):
    pairs = [(name, each) for name, value in inputs.items() for each in (value if isinstance(value, list) else [value])]
    return [*program, "run", f"spatialgnn:{tool}", *(f"--{name}={value}" for name, value in pairs)]


LINE_BY_LINE = ["stdbuf", "--output=L"]
"""Into a pipe, qgis_process would otherwise hold its log back."""


def call(words, **options):
    return subprocess.run([str(word) for word in words], capture_output=True, text=True, **options)


def results(tool, *, env=None, cwd=None, **inputs):
    ended = call([*command(tool, **inputs), "--json"], env=env, cwd=cwd)
    assert ended.returncode == 0, ended.stderr + ended.stdout
    return json.loads(ended.stdout)["results"]


def snapshot(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


def with_temp(folder):
    return os.environ | {"TMPDIR": str(folder)}
