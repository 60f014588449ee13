"""Matches the codes of areas between two lists, however each has come to spell them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

WHOLE_NUMBER = re.compile(r"0*(\d+)([.,]0)?", re.ASCII)
GROUPED = re.compile(r"[1-9]\d{0,2}([,. \u00a0\u202f]\d{3})+")
SCIENTIFIC = re.compile(r"(\d)[.,](\d+)e\+?(\d\d?)")


def plain_code(text: str) -> str:
    """A code without what spreadsheets and people change: case, leading zeros, quotes and the format of a number.

    Nomis writes an area as `code : name`, of which this keeps the code.
    """
    text = text.partition(" : ")[0].strip("=\"' ").casefold()
    if GROUPED.fullmatch(text):
        return re.sub(r"\D", "", text)
    # In 1.7051E+04 every digit is there. In 6.0014E+09 some are lost, and it must match nothing.
    if (number := SCIENTIFIC.fullmatch(text)) and len(number[2].rstrip("0")) <= int(number[3]) <= len(number[2]):
        return number[1] + number[2][: int(number[3])]
    return number[1] if (number := WHOLE_NUMBER.fullmatch(text)) else text


def are_row_numbers(codes: Sequence[str]) -> bool:
    """Whether the codes are just the numbers from 0 or 1 upwards, in any order."""
    found = {plain_code(code) for code in codes}
    first = 0 if "0" in found else 1
    return all(str(number) in found for number in range(first, first + len(found)))


def repeated_codes(codes: Sequence[str]) -> list[str]:
    """The codes that occur more than once, leaving out blanks."""
    return [code for code, count in Counter(codes).items() if code and count > 1]


def _prefixes(codes: Sequence[str]) -> list[str]:
    """The starts that most of the codes share, such as 1400000US.

    One that ends in a digit is left out. It is part of the code, as a state's number is of a county's.
    """
    sample = sorted(set(codes[:: len(codes) // 200 + 1]))
    starts = Counter(code[: mark.end()] for code in sample for mark in re.finditer(r"\D(?=.)", code))
    return [start for start, count in starts.items() if 2 * count > len(sample)]


def _without(prefix: str, codes: Sequence[str]) -> list[str]:
    return [plain_code(code.removeprefix(prefix)) for code in codes]


def _places(known: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    places = {code: place for place, code in enumerate(known) if code}
    return np.array([places.get(code, -1) for code in wanted], np.int64)


def match_codes(known: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """The place in `known` of each code in `wanted`, or -1.

    Codes match across case, leading zeros, `.0`, and a prefix that one side has throughout. A spelling that would
    make two different `known` codes the same is never used. Of equal `known` codes, the last is found.
    """
    best = _places(known, wanted)
    distinct = len(set(known))
    if (best >= 0).all() or len(np.unique(best[best >= 0])) == distinct:
        return best
    known, wanted = _without("", known), _without("", wanted)
    spellings = [(known, wanted)]
    if 2 * (_places(known, wanted) >= 0).sum() < min(len(known), len(wanted)):
        # Without its prefix, a code such as E007 would pass for the seventh row.
        spellings += [(_without(each, known), wanted) for each in _prefixes(known) if not are_row_numbers(wanted)]
        spellings += [(known, _without(each, wanted)) for each in _prefixes(wanted) if not are_row_numbers(known)]
    for ours, theirs in spellings:
        places = _places(ours, theirs)
        if len(set(ours)) == distinct and (places >= 0).sum() > (best >= 0).sum():
            best = places
    return best
