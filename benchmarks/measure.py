"""Stopwatches."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any
from unittest import mock

import psutil


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float
    """The peak of the resident memory of the process and its children, added."""
    output: Any


def process(*command: object, given: object = None) -> Run:
    """Run a program that prints JSON, with `given` as JSON on its stdin."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        child = psutil.Popen(
            [str(word) for word in command], stdin=subprocess.PIPE, stdout=output, stderr=errors, text=True
        )
        child.stdin.write(json.dumps(given))
        child.stdin.close()
        while child.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [child, *child.children(recursive=True)]))
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise SystemExit(f"{command} failed: {errors.read()}")
        return Run(seconds, peak / 1e9, json.loads(output.read()))


def tool(name: str, provider: str = "spatialgnn", **inputs: object) -> Run:
    """A whole `qgis_process` run, whose output is the tool's results."""
    given = {"inputs": json.loads(json.dumps(inputs, default=str))}
    run = process("qgis_process", "run", f"{provider}:{name}", "-", given=given)
    return Run(run.seconds, run.gigabytes, run.output["results"])


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The quickest of some runs."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Keeps our own parallel loops to one thread, for a peer that has only one."""
    with mock.patch.dict(os.environ, OMP_NUM_THREADS="1"):
        yield


def warm(name: str, repeats: int = 2, **inputs: object) -> float:
    """A tool's time through `processing.run`, with a warm worker."""
    from ..scripts import headless

    headless.start()
    import processing

    given = json.loads(json.dumps(inputs, default=str))

    def afresh() -> float:
        forget_last_run()
        return seconds(lambda: processing.run(f"spatialgnn:{name}", given), 1)

    return min(afresh() for _ in range(repeats))


def forget_last_run() -> None:
    """So that the worker does all of a run's work again."""
    from qgis.core import QgsProcessingFeedback

    from ..processing_provider.engine.client import borrow_worker
    from ..processing_provider.monitor import Monitor

    with borrow_worker([]) as worker:
        worker.run("runtime.memo:keep_between_runs", {}, Monitor(QgsProcessingFeedback()))


def table(head: list[str], rows: list[list[object]]) -> str:
    def cell(value: object) -> str:
        return (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}") if isinstance(value, float) else str(value)

    lines = [head, ["---"] * len(head), *rows]
    return "\n".join("| " + " | ".join(map(cell, line)) + " |" for line in lines)


def ratio(theirs: float, ours: float) -> str:
    return f"{theirs / ours:.0f}x" if theirs > 10 * ours else f"{theirs / ours:.1f}x"
