"""Keeps database passwords out of everything that we write."""

from __future__ import annotations

import re

# A password can hold spaces and quotes, and QGIS cuts addresses short in naming layers, so the rest of the line goes.
_KEYED = re.compile(r"(?i)\b(password|pwd)\s*(=|%3D).*")
_IN_URL = re.compile(r"(://[^/:@\s]*):[^\n]*@")


def scrub(text: str) -> str:
    return _IN_URL.sub(r"\1@", _KEYED.sub("", text)).rstrip()
