"""Keeps text from being run as a formula when a spreadsheet opens a CSV file."""

from __future__ import annotations

import re

FORMULA = re.compile(r"'*(?![+-]\d*\.?\d+$)\s*[=+\-@\t\r]")
"""The start of a formula, after any apostrophes. A plain number such as -999 isn't one."""


def guard(text: str) -> str:
    """The text, with an apostrophe before it if a spreadsheet would take it for a formula."""
    return f"'{text}" if FORMULA.match(text) else text


def unguard(text: str) -> str:
    """The reverse of `guard`, for a table of ours that is read back."""
    return text[1:] if text.startswith("'") and FORMULA.match(text) else text
