"""The worker's loop: a request on each line of stdin, events as lines of JSON on stdout.

The first line names the worker's own temporary folder, which it removes as it ends. After it, a request is
{"load": [modules]}, which imports ahead of need, or a job: {"job": address, "arguments": ..., "folder": path,
"report": bool}. A job's events are "info", "warning" and "progress", then one of "result", "error" and "missing". If a
report was asked for, more events follow the result, and end in the same way with the report's text.
"""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import importlib
import json
import logging
import os
import queue
import signal
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TextIO

from . import transport
from .disk import full_disk
from .feedback import InputError, log, stage
from .limits import give_back
from .memo import keep_between_runs
from .staging import remove_folder
from .uncompiled import defer_compiler

IDLE_SECONDS = 600
RARE_COLLECTIONS = 500_000
LARGE_BYTES = 2**27


class _Channel(logging.Handler):
    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self.stream = stream

    def send(self, kind: str, content: Any) -> None:
        self.stream.write(json.dumps([kind, content]) + "\n")
        self.stream.flush()

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "progress"):
            self.send("progress", record.progress)
        else:
            self.send("warning" if record.levelno >= logging.WARNING else "info", record.getMessage())


def _attempt(work: Callable[[], Any]) -> tuple[str, Any]:
    try:
        return "result", work()
    except InputError as error:
        return "error", str(error)
    except ImportError as error:
        return "missing", str(error)
    except MemoryError:
        return "error", "The machine ran out of memory. Use fewer features, fewer fields or a sparser graph."
    except OSError as error:
        if "torch" in str(error) and "torch" not in sys.modules:  # how Windows reports a library that won't load
            return "missing", str(error)
        return "error", full_disk(
            error, [Path(tempfile.gettempdir()).parent]
        ) or f"The engine was stopped by the system: {error}"
    except Exception:
        return "error", f"Spatial GNN failed unexpectedly. Please report this:\n{traceback.format_exc()}"


def _run(request: dict[str, Any], channel: _Channel) -> None:
    folder, reports = Path(request["folder"]), []

    def job() -> Any:
        result = transport.find(request["job"])(**transport.decode(request["arguments"], folder))
        if getattr(result, "report", None):
            reports.append(result.report)
            result = dataclasses.replace(result, report=None)
        encoded = transport.encode(result, folder)
        del result
        if (folder / transport.ARRAYS).stat().st_size > LARGE_BYTES:  # QGIS is about to load them too
            give_back()
        return encoded

    kind, content = _attempt(job)
    channel.send(kind, content)
    if kind == "result" and request["report"]:
        with stage(1, 1):
            outcome = _attempt(lambda: reports[0]().decode())
        channel.send(*outcome)


def _leave(folder: Path, code: int = 0) -> NoReturn:
    """End the process, from any thread, but not before the user's data has left the temporary folder."""
    remove_folder(folder)
    os._exit(code)


def _listen(stream: TextIO, folder: Path, inbox: queue.SimpleQueue[dict[str, Any]]) -> None:
    try:
        for line in stream:
            inbox.put(json.loads(line))
    finally:
        _leave(folder)


def serve() -> None:
    """Run jobs until stdin closes or none has come for a while."""
    # The pipes move to private descriptors, so that a library's stray print can't corrupt an event, and so that
    # a library which probes stdin as it loads doesn't wait behind our read of it, as it would on Windows.
    channel, requests = _Channel(os.fdopen(os.dup(1), "w", encoding="utf-8")), os.fdopen(os.dup(0), encoding="utf-8")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    folder = Path(json.loads(requests.readline()))
    signal.signal(signal.SIGTERM, lambda number, _: _leave(folder, 128 + number))
    inbox: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, folder, inbox), daemon=True).start()
    defer_compiler()
    log.addHandler(channel)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        _work(inbox, channel)
    except BaseException:  # such as an event that couldn't be sent
        with contextlib.suppress(OSError):
            traceback.print_exc()
        _leave(folder, 1)
    _leave(folder)


def _work(inbox: queue.SimpleQueue[dict[str, Any]], channel: _Channel) -> None:
    # Imports make millions of lasting objects, which the collector would only scan again and again.
    gc.set_threshold(RARE_COLLECTIONS)
    last_job = ""
    while True:
        try:
            request = inbox.get(timeout=IDLE_SECONDS)
        except queue.Empty:
            return
        if "job" in request:
            if request["job"] != last_job:
                keep_between_runs()
            last_job = request["job"]
            _run(request, channel)
            gc.collect()
        for module in request.get("load", ()):
            if not inbox.empty():  # a job imports the rest when it needs them, and may never do
                break
            with contextlib.suppress(Exception):  # the job meets the same failure, and reports it
                importlib.import_module(module, transport.PACKAGE)
        gc.freeze()
