"""Runs jobs in worker processes, one of which stays warm between runs."""

from __future__ import annotations

import atexit
import contextlib
import dataclasses
import json
import os
import queue
import shutil
import signal
import subprocess  # nosec B404
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from ...algorithms.runtime import transport
from ...algorithms.runtime.disk import full_disk
from ...algorithms.runtime.feedback import InputError
from ...algorithms.runtime.staging import remove_folder
from .failures import explain
from .interpreter import EngineError, Interpreter, find_interpreter

if TYPE_CHECKING:
    from ..monitor import Monitor

BOOTSTRAP = Path(transport.__file__).with_name("bootstrap.py")
TEMPORARY_FOLDERS = ("TMPDIR", "TEMP", "TMP")

_lock = threading.Lock()
_warm: list[Worker] = []
_live: set[Worker] = set()


class Process:
    """A child process whose lines of output can be awaited without missing a cancel."""

    def __init__(self, command: Sequence[str], variables: dict[str, str], errors: IO[bytes] | int) -> None:
        try:
            self.child = subprocess.Popen(  # nosec B603
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=variables,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise InputError(f"'{command[0]}' won't start: {error.strerror}.") from error
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        threading.Thread(target=self._read, args=(self.child.stdout,), daemon=True).start()

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                self._lines.put(line.decode(errors="replace"))
        self._lines.put(None)

    def lines(self, monitor: Monitor) -> Iterator[str]:
        """Lines as they come, until the process closes its output."""
        while True:
            monitor.check()
            with contextlib.suppress(queue.Empty):
                if (line := self._lines.get(timeout=0.05)) is None:
                    return
                yield line

    def send(self, line: str) -> None:
        # If the process has gone, reading from it says so.
        with contextlib.suppress(OSError, ValueError):
            if self.child.stdin:
                self.child.stdin.write(line.encode() + b"\n")
                self.child.stdin.flush()

    def kill(self) -> None:
        """End the process and any that it started."""
        if self.child.returncode is None:
            if sys.platform == "win32":
                taskkill = Path(os.environ["SYSTEMROOT"], "System32", "taskkill.exe")
                with contextlib.suppress(OSError):  # an organisation may forbid the program
                    subprocess.run(  # nosec B603
                        [str(taskkill), "/F", "/T", "/PID", str(self.child.pid)],
                        stdin=subprocess.DEVNULL,
                        capture_output=True,
                        creationflags=subprocess.CREATE_NO_WINDOW,
                    )
                self.child.kill()
            else:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()
        with contextlib.suppress(OSError):
            if self.child.stdin:
                self.child.stdin.close()


class Worker:
    def __init__(self, interpreter: Interpreter) -> None:
        self.interpreter = interpreter
        self.busy = False
        self._start()

    def _start(self) -> None:
        interpreter = self.interpreter
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        # Libraries leave files in the temporary folder, so the worker has its own. Whichever process outlives the
        # other removes it.
        self._folder = tempfile.mkdtemp(prefix="spatial_gnn_")
        variables = interpreter.variables() | dict.fromkeys(TEMPORARY_FOLDERS, self._folder)
        try:
            self.process = Process([interpreter.path, str(BOOTSTRAP)], variables, self._errors)
        except InputError:
            shutil.rmtree(self._folder)
            raise
        self.process.send(json.dumps(self._folder))
        _live.add(self)

    @property
    def alive(self) -> bool:
        return self.process.child.poll() is None

    def stop(self) -> None:
        self.process.kill()
        remove_folder(Path(self._folder))
        self._errors.close()
        _live.discard(self)

    def restart(self) -> None:
        self.stop()
        self._start()

    def run(self, job: str, arguments: dict[str, Any], monitor: Monitor, *, report: bool = False) -> Any:
        """A job's result. With `report`, the worker goes on to make that, and the result's `report` waits for it."""
        try:
            with tempfile.TemporaryDirectory(dir=self._folder) as folder:
                encoded = transport.encode(arguments, Path(folder))
                arguments.clear()  # they can be large, and are on disk now
                self.process.send(json.dumps({"job": job, "arguments": encoded, "folder": folder, "report": report}))
                result = transport.decode(self._await(monitor), Path(folder))
        except OSError as error:
            raise InputError(full_disk(error, [Path(self._folder).parent]) or str(error)) from error
        self.busy = report
        return dataclasses.replace(result, report=lambda: self._await(monitor).encode()) if report else result

    def _await(self, monitor: Monitor) -> Any:
        try:
            kind, content = self._outcome(monitor)
        except BaseException:
            self.stop()  # before its folder goes, so that it writes nothing more there
            raise
        self.busy = False
        if kind == "result":
            return content
        if kind == "missing":
            self.stop()  # a half-imported library can't be imported again
            raise self._unusable(content)
        raise InputError(content)

    def _unusable(self, reason: str) -> InputError:
        mend = (
            "Install it there" if self.interpreter.origin == "named" else "Run 'Set up the engine' (spatialgnn:setup)"
        )
        return EngineError(
            f"The engine ({self.interpreter.path}) can't load a package that this tool needs: {reason}. "
            f"{explain(reason) or f'{mend}.'}"
        )

    def _outcome(self, monitor: Monitor) -> tuple[str, Any]:
        handlers = {"info": monitor.info, "warning": monitor.warn, "progress": monitor.progress}
        for line in self.process.lines(monitor):
            if not line.startswith('["'):  # printed as the interpreter started, before the worker took the pipe
                continue
            kind, content = json.loads(line)
            if kind not in handlers:
                return kind, content
            handlers[kind](content)  # type: ignore[operator]
        code = self.process.child.wait()
        self._errors.seek(0)
        last = "".join(self._errors.read().decode(errors="replace").strip().splitlines()[-1:])
        if last.startswith(("ModuleNotFoundError", "ImportError")) or explain(last):
            raise self._unusable(last)
        hint = " It may have run out of memory." if code == -9 else ""
        raise InputError(f"The engine stopped unexpectedly (exit code {code}), and nothing was written.{hint} {last}")


@contextlib.contextmanager
def borrow_worker(modules: Sequence[str]) -> Iterator[Worker]:
    """A worker for one job alone, which starts importing `modules` at once."""
    interpreter = find_interpreter()
    with _lock:
        worker = _warm.pop() if _warm else None
    if worker and not (worker.alive and worker.interpreter == interpreter):
        worker.stop()
        worker = None
    worker = worker or Worker(interpreter)
    worker.process.send(json.dumps({"load": list(modules)}))
    try:
        yield worker
    finally:
        with _lock:
            if worker.alive and not worker.busy and not _warm:
                _warm.append(worker)
            else:
                worker.stop()


def stop_idle() -> None:
    with _lock:
        while _warm:
            _warm.pop().stop()


@atexit.register
def stop_all() -> None:
    with _lock:
        _warm.clear()
        for worker in list(_live):
            worker.stop()
