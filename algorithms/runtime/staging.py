"""Replaces a file whole or not at all, by writing the new one beside it and then renaming that."""

from __future__ import annotations

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterable
from pathlib import Path


def new_folder(parent: Path, prefix: str) -> Path:
    """A new folder in `parent`, whose files have the ordinary permissions of `parent` once they are moved there.

    On Windows, a folder from `tempfile` admits only its owner, and a file keeps that access list wherever it goes.
    Elsewhere a file doesn't take its folder's mode, so the folder can be private.
    """
    folder = parent / f"{prefix}{secrets.token_hex(4)}"
    folder.mkdir(mode=0o777 if sys.platform == "win32" else 0o700)
    return folder


def _rename(start: Path, end: Path) -> None:
    try:
        os.replace(start, end)
    except PermissionError as error:
        if sys.platform != "win32":
            raise
        raise PermissionError(
            f"Windows won't replace '{start.name}', most likely because it is open. Remove its layer from QGIS and "
            "close it in other programs, or choose another name."
        ) from error


class StagedFile:
    """A file and its companions, written at `path`, in a hidden folder on the destination's own disk.

    `stale` names any old files beside the destination that must go when it is replaced.
    """

    def __init__(self, destination: Path, stale: Iterable[str] = ()) -> None:
        self.destination = destination.resolve()  # through a link, to replace what it points at
        self._stale = set(stale)
        self._folder = new_folder(self.destination.parent, ".spatial_gnn_")
        self.path = self._folder / "new" / self.destination.name
        self.path.parent.mkdir()
        self._moves: list[tuple[Path, Path]] = []

    def seal(self) -> None:
        """Force the files to disk. One that a full disk cut short, unreported, can't grow and so fails here."""
        for file in filter(Path.is_file, self.path.parent.rglob("*")):
            with file.open("r+b") as stream:
                size = stream.seek(0, os.SEEK_END)
                stream.write(bytes(2**16))
                stream.flush()
                stream.truncate(size)
                os.fsync(stream.fileno())

    def commit(self) -> None:
        """Move the old files aside and the new ones into place. If this fails, `undo` puts the old ones back."""
        folder, files = self.destination.parent, list(self.path.parent.iterdir())
        for name in self._stale | {file.name for file in files}:
            if (old := folder / name).exists():
                if (self.path.parent / name).exists():
                    shutil.copymode(old, self.path.parent / name)
                self._move(old, self._folder / f"old {name}")
        for file in files:
            self._move(file, folder / file.name)

    def _move(self, start: Path, end: Path) -> None:
        _rename(start, end)
        self._moves.append((start, end))

    def undo(self) -> None:
        while self._moves:
            start, end = self._moves.pop()
            os.replace(end, start)

    def clear(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def replace_file(destination: Path, content: bytes) -> None:
    """Write `content` in place of an existing file, in one step. The file is left as it was if that fails."""
    staged = StagedFile(destination)
    try:
        staged.path.write_bytes(content)
        shutil.copymode(staged.destination, staged.path)
        _rename(staged.path, staged.destination)
    finally:
        staged.clear()


def remove_folder(folder: Path) -> None:
    """Try for a few seconds, since a process that is ending may still be writing there, or have a file open."""
    for _ in range(100):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.05)
