#!/usr/bin/env python3
"""Runs Spatial GNN from a checkout. It needs only Python 3.15 and pip, and builds the rest on first use.

demo [FOLDER]     both main jobs on the sample data, into FOLDER (default: demo)
test [--slow]     the linters, the type checker, the import rules and the tests; other options go to pytest
process ARGS      qgis_process ARGS, with the plugin enabled
desktop [ARGS]    QGIS, with the plugin enabled
bench [ARGS]      the benchmarks
package           dist/spatial_gnn-<version>.zip
docs              rewrites docs/tools.md from the provider
chains            rewrites resources/chains from scripts/chains.py
tissue            trains the bundled street model Tissue again, from the cities in SPATIAL_GNN_DATA
strings FILE.ts   lists the strings to translate, for Qt Linguist
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

import environment
from environment import ROOT, say


class Session:
    """The built environment, with a private QGIS profile that holds the plugin."""

    def __init__(self, *, headless: bool = True) -> None:
        prefix = environment.build()
        self.profiles = environment.profile(prefix)
        self.plugins = self.profiles / "profiles" / "default" / "python" / "plugins"
        self.variables = environment.activated(prefix) | {"QGIS_CUSTOM_CONFIG_PATH": str(self.profiles)}
        if headless:
            self.variables["QT_QPA_PLATFORM"] = "offscreen"

    def with_screen(self) -> Session:
        """Make sure of a virtual screen for the desktop."""
        if sys.platform == "linux" and not shutil.which("Xvfb"):
            screen = environment.build(ROOT / "scripts" / "xvfb.yml", "xvfb")
            self.variables["PATH"] += os.pathsep + str(screen / "bin")
        return self

    def _command(self, program: str, arguments: list[str]) -> list[str]:
        return [shutil.which(program, path=self.variables["PATH"]) or program, *arguments]

    def call(self, program: str, *arguments: str, folder: Path | None = None) -> int:
        """Run a program that can import the checkout as `spatial_gnn`."""
        path = os.pathsep.join([self.variables["PYTHONPATH"], str(self.plugins)])
        return subprocess.call(
            self._command(program, list(arguments)), cwd=folder, env=self.variables | {"PYTHONPATH": path}
        )

    def become(self, program: str, *arguments: str) -> int:
        """Hand this process over, so that signals and the exit code are the program's own."""
        command = self._command(program, list(arguments))
        if os.name != "nt":
            os.execve(command[0], command, self.variables)
        return subprocess.call(command, env=self.variables)


def test(arguments: list[str]) -> int:
    session = Session().with_screen()
    settings = str(ROOT / "pyproject.toml")
    if "--slow" not in arguments:  # most tests keep only one core busy; the slow ones share what they build
        arguments = ["--numprocesses=2", "--dist=loadfile", *arguments]
        session.variables.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 2) // 2, 1)))
    checks = [
        (ROOT, ["ruff", "check", "."]),
        (ROOT, ["ruff", "format", "--check", "."]),
        (session.plugins, ["mypy", "--config-file", settings, "--package", "spatial_gnn"]),
        (ROOT / "scripts", ["mypy", "--config-file", settings, "--explicit-package-bases", "."]),
        (ROOT, ["lint-imports", "--no-cache"]),
        (ROOT, ["pytest", *arguments]),
    ]
    failed = []
    for folder, (program, *words) in checks:
        say(f"== {program}")
        if session.call(program, *words, folder=folder):
            failed.append(program)
    say(f"Failed: {', '.join(failed)}" if failed else "All checks passed.")
    return bool(failed)


def main(command: str = "", *arguments: str) -> int:
    if command == "test":
        return test(list(arguments))
    if command == "process":
        return Session().become("qgis_process", *arguments)
    if command == "desktop":
        session = Session(headless=False)
        return session.become("qgis", "--noversioncheck", "--profiles-path", str(session.profiles), *arguments)
    if command == "bench":
        return Session().with_screen().call("python", "-m", "spatial_gnn.benchmarks", *arguments)
    if command == "tissue":
        return Session().call("python", "-m", "spatial_gnn.scripts.tissue")
    if command in ("demo", "docs", "chains", "strings"):
        return Session().call("python", str(ROOT / "scripts" / f"{command}.py"), *arguments)
    if command == "package":
        import package

        print(package.build(ROOT / "dist"))
        return 0
    say(__doc__)
    return 0 if command in ("-h", "--help", "help") else 2


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
