"""Recognises a full disk, which each library reports in its own way or not at all."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from .feedback import listed

SIGNS = re.compile(
    r"No space left|not enough space|WinError (39|112)\b|quota exceeded|disk is full|File too large|disk I/O error"
    r"|\d+ requested and \d+ written",
    re.IGNORECASE,
)
"""From the systems, from SQLite and from NumPy."""
LEAST_FREE = 2**16


def full_disk(error: Exception, folders: Sequence[Path]) -> str:
    """What to tell the user if writing to one of `folders` failed with `error` for lack of space, or else nothing."""
    full = [folder for folder in folders if folder.is_dir() and shutil.disk_usage(folder).free < LEAST_FREE]
    if not folders or not (full or SIGNS.search(str(error))):
        return ""
    named = listed(list(dict.fromkeys(full or folders)))
    return f"The disk is full, or allows no larger file, at {named}. Free some space there and try again. ({error})"
