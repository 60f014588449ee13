"""Reads numbers from text as census tables write them, and refuses to guess."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from ..runtime.feedback import InputError, listed, log
from ..runtime.options import Options, setting
from .data import Columns, Features
from .nodata import is_us_census_code, suspected_codes
from .typed import items

ALWAYS_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "inf", "-inf", "+inf", "infinity", "-infinity"}


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?", re.ASCII)


PATTERNS = {"Point": _pattern(".", ","), "Comma": _pattern(",", ".")}
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
COMMAS_GROUP = re.compile(r"[+-]?\d{1,3},\d{3}(,\d{3}|\.\d)")
"""The start of a value such as 5,105,067 or 1,234.5, whose commas can only part thousands."""
HUNDREDS = re.compile(r"[1-9]\d\d")


@dataclass(frozen=True)
class NumberOptions(Options):
    missing: str = setting(
        "",
        "Codes for a missing value",
        "Separate them with semicolons, such as -999;x. Blanks, NA, N/A, NULL, NaN and the US Census Bureau's codes "
        "(-666666666 and the like) are always missing.",
    )
    accept: str = setting(
        "",
        "Real values that look like codes",
        "A value such as -999 or 99999 that lies far outside the rest of its field stops the tool, since it probably "
        "stands for no data. List it here if it is real.",
    )
    zero: str = setting("", "Codes for zero", "Separated by semicolons: a dash, say, where a census writes that for 0.")
    decimal: str = setting(
        "Auto",
        "Decimal mark in text fields",
        "With Point, 1,234 is over a thousand; with Comma, just over one. Auto stops at a value that could be either.",
        choices=("Auto", "Point", "Comma"),
    )

    def with_missing(self, symbols: Collection[str]) -> NumberOptions:
        """These options with more codes for a missing value, apart from any that the user gave for zero."""
        codes = _codes(self.missing) | ({*map(_tidy, symbols)} - _codes(self.zero))
        return replace(self, missing=";".join(sorted(codes)) + ";")

    def with_zero(self, symbols: Collection[str]) -> NumberOptions:
        """These options with more codes for zero, apart from any that the user gave for a missing value."""
        codes = _codes(self.zero) | ({*map(_tidy, symbols)} - _codes(self.missing))
        return replace(self, zero=";".join(sorted(codes)) + ";")


def _tidy(text: str) -> str:
    return re.sub("[−–—]", "-", unicodedata.normalize("NFKC", text)).strip().lower()


@lru_cache(maxsize=32)
def _codes(typed: str) -> set[str]:
    """The codes in a list. Commas and spaces part them too, as people type lists, unless there is a semicolon."""
    if ";" in typed:
        return {_tidy(code) for code in items(typed, lambda text: ";" not in text)}
    # 98,99 is two codes. 1,000 is one, since no code starts with a zero.
    parts = items(typed, lambda text: re.fullmatch(r"\s*-?\d+(,0\d\d)+", text))
    return {_tidy(code) for item in parts for code in (item, *item.split())}


def _value(text: str, mark: str) -> float:
    return float(re.sub("[ '’,]", "", text) if mark == "Point" else re.sub("[ '’.]", "", text).replace(",", "."))


def _numeric(typed: str) -> list[float]:
    """The codes in a list that are numbers."""
    marks = {code: next((m for m in PATTERNS if PATTERNS[m].fullmatch(code)), None) for code in _codes(typed)}
    return [_value(code, mark) for code, mark in marks.items() if mark]


def apply_codes(values: np.ndarray, options: NumberOptions) -> np.ndarray:
    """Numbers with the user's codes replaced, and with NaN for the infinite."""
    values[~np.isfinite(values)] = np.nan
    for codes, meaning in ((options.missing, np.nan), (options.zero, 0.0)):
        for code in _numeric(codes):
            # A code such as -99.9 is a little different in a field of single precision.
            values[np.isclose(values, code, rtol=1e-7 * (abs(code) > 1e15 or code != round(code)), atol=0)] = meaning
    return values


def drop_census_codes(values: np.ndarray, options: NumberOptions) -> int:
    """Make the US Census Bureau's codes for no data missing, in place, and say how many there were."""
    found = is_us_census_code(values) & ~np.isin(values, _numeric(options.accept))
    values[found] = np.nan
    return int(found.sum())


def refuse_codes(values: np.ndarray, options: NumberOptions, field: str, layer: str) -> None:
    """Raise if a field holds a value that is probably a code for no data, and the user hasn't said what it is."""
    if suspects := suspected_codes(values, _numeric(options.accept)):
        codes, rows = ";".join(f"{value:.10g}" for value in suspects), int(np.isin(values, suspects).sum())
        raise InputError(
            f"Field '{field}' of layer '{layer}' has {codes.replace(';', ' or ')} in {rows:,} of its rows, far outside "
            f"its other values. If that stands for no data, set MISSING to {codes}. If it is a real value, set ACCEPT "
            f"to {codes}."
        )


def screen_numbers(
    columns: Columns, options: NumberOptions, layer: str, warn: Callable[[str], None] = log.warning
) -> None:
    """Deal with the codes for no data that the user didn't list. Every tool's numbers pass through here."""
    dropped = {field: drop_census_codes(values, options) for field, values in columns.items()}
    if fields := [field for field, count in dropped.items() if count]:
        warn(
            f"{sum(dropped.values()):,} values in {listed(fields)} are the US Census Bureau's codes for no data, such "
            "as -666666666, so they are missing."
        )
    for field, values in columns.items():
        refuse_codes(values, options, field, layer)


def is_missing(text: str, options: NumberOptions) -> bool:
    return _tidy(text) in ALWAYS_MISSING | _codes(options.missing)


def mostly_numbers(texts: list[str], options: NumberOptions) -> bool:
    """Whether a text field holds numbers, going by the first values that aren't codes."""
    codes = ALWAYS_MISSING | _codes(options.missing) | _codes(options.zero) | {"-"}
    values = list(itertools.islice((tidy for tidy in map(_tidy, filter(None, texts)) if tidy not in codes), 200))
    return 2 * sum(map(is_number, values)) > len(values) or (not values and any(texts))


def is_number(text: str) -> bool:
    """Whether some text is a number or a percentage, under either decimal mark."""
    return any(pattern.fullmatch(_tidy(text).rstrip("% ")) for pattern in PATTERNS.values())


def shared_decimal_mark(fields: Iterable[Sequence[str]]) -> str:
    """The decimal mark that the text fields of one table show between them, or "Auto" if they don't settle it."""
    points = commas = 0
    for texts in fields:
        marked = [_tidy(text) for text in set(texts[:: len(texts) // 2000 + 1]) if "," in text or "." in text]
        fits = [(bool(PATTERNS["Point"].fullmatch(text)), bool(PATTERNS["Comma"].fullmatch(text))) for text in marked]
        # One field with points might hold codes such as 4.01, so it takes two, or commas that can only group.
        points += ((True, False) in fits) + any(map(COMMAS_GROUP.match, marked))
        commas += (False, True) in fits
    return "Point" if points > 1 and not commas else "Comma" if commas and not points else "Auto"


def _plain_numbers(texts: list[str], options: NumberOptions) -> np.ndarray | None:
    """The numbers in a field that holds only digits, points and blanks. Most do, and need no closer look."""
    if not re.fullmatch(r"[0-9.-]*", joined := "".join(texts)):
        return None
    if options.decimal == "Auto" and "." in joined and _points_may_group(set(texts) - {""}):
        return None
    try:
        return np.array([text or "nan" for text in texts], float)
    except ValueError:
        return None


def parse_numbers(texts: list[str], options: NumberOptions, field: str, layer: str) -> np.ndarray:
    """The numbers in one text field."""
    if options.decimal != "Comma" and (plain := _plain_numbers(texts, options)) is not None:
        return apply_codes(plain, options)
    coded = dict.fromkeys(ALWAYS_MISSING | _codes(options.missing), math.nan) | dict.fromkeys(_codes(options.zero), 0.0)
    tidied = {text: _tidy(text) for text in dict.fromkeys(texts)}
    written = {text: tidy for text, tidy in tidied.items() if tidy not in coded}
    if all(tidy.endswith("%") for tidy in written.values()):
        written = {text: tidy[:-1].rstrip() for text, tidy in written.items()}

    mark = options.decimal
    if mark == "Auto":
        fits_point = all(map(PATTERNS["Point"].fullmatch, written.values()))
        mark = "Comma" if not fits_point and _comma_shows(written.values()) else "Point"
    guessing = options.decimal == "Auto" and mark == "Point" and not any(map(COMMAS_GROUP.match, written.values()))
    points_in_doubt = guessing and _points_may_group(written.values())
    for text, tidy in written.items():
        doubtful = guessing and ("," in tidy or points_in_doubt) and THOUSANDS_OR_DECIMAL.fullmatch(tidy)
        if doubtful or not PATTERNS[mark].fullmatch(tidy):
            where = f"Field '{field}' of layer '{layer}' has '{text}' in row {texts.index(text) + 1}"
            raise InputError(f"{where}, {_remedy(tidy, bool(doubtful))}")
    values = {text: _value(written[text], mark) if text in written else coded[tidy] for text, tidy in tidied.items()}
    return apply_codes(np.array([values[text] for text in texts], float), options)


def numbers_in(features: Features, field: str, options: NumberOptions) -> np.ndarray:
    """A field's numbers: those that it stores, which were screened as they were read, or else those in its text."""
    if field in features.numbers:
        return apply_codes(np.array(features.numbers[field], float), options)
    values = parse_numbers(features.text[field], options, field, features.name)
    screen_numbers({field: values}, options, features.name)
    return values


def _points_may_group(texts: Collection[str]) -> bool:
    """Whether a field reads like counts written 987 and 1.234: hundreds, and no point but before three digits."""
    return any(HUNDREDS.fullmatch(text) for text in texts) and all(map(PATTERNS["Comma"].fullmatch, texts))


def _comma_shows(texts: Iterable[str]) -> bool:
    """Whether some value needs a decimal comma, and none needs a decimal point."""
    fits = {(bool(PATTERNS["Point"].fullmatch(text)), bool(PATTERNS["Comma"].fullmatch(text))) for text in texts}
    return (False, True) in fits and (True, False) not in fits


def _remedy(text: str, doubtful: bool) -> str:
    if doubtful:
        return "where the mark could be for thousands or for decimals. Set DECIMAL to the file's decimal mark."
    if any(pattern.fullmatch(text) for pattern in PATTERNS.values()):
        return "whose decimal mark differs from the one being read. Correct the value, or set DECIMAL."
    if set(text) == {"-"}:
        return "which some censuses write for zero and others for no data. Add it to the codes in ZERO or in MISSING."
    return (
        "which isn't a number. If it stands for no data, add it to the codes in MISSING; otherwise leave the field out."
    )
