"""Reads numbers from text as census tables write them, and refuses to guess."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from ..runtime.feedback import InputError
from ..runtime.options import Options, setting
from .data import Features

ALWAYS_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "inf", "-inf", "+inf", "infinity", "-infinity"}


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{thousands} '’]\d{{3}})+)"
    return re.compile(rf"[+-]?({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?", re.ASCII)


PATTERNS = {"Point": _pattern(".", ","), "Comma": _pattern(",", ".")}
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
HUNDREDS = re.compile(r"[1-9]\d\d")


@dataclass(frozen=True)
class NumberOptions(Options):
    missing: str = setting(
        "",
        "Codes for a missing value",
        "Separated by semicolons, such as -999;x. Blanks, NA, N/A, NULL and NaN are always missing.",
    )
    zero: str = setting("", "Codes for zero", "Separated by semicolons: a dash, say, where a census writes that for 0.")
    decimal: str = setting(
        "Auto",
        "Decimal mark in text fields",
        "With Point, 1,234 is over a thousand; with Comma, just over one. Auto stops at a value that could be either.",
        choices=("Auto", "Point", "Comma"),
    )


def _tidy(text: str) -> str:
    return re.sub("[−–—]", "-", unicodedata.normalize("NFKC", text)).strip().lower()


def _codes(typed: str) -> set[str]:
    """The codes in a list. Commas and spaces part them too, as people type lists, unless there is a semicolon."""
    codes = typed.split(";") if ";" in typed else [typed, *re.split(r",\s*(?!\d)|,?\s+", typed)]
    return {_tidy(code) for code in codes} - {""}


def _value(text: str, mark: str) -> float:
    return float(re.sub("[ '’,]", "", text) if mark == "Point" else re.sub("[ '’.]", "", text).replace(",", "."))


def _numeric(codes: Iterable[str]) -> list[float]:
    return [_value(code, "Point") for code in codes if PATTERNS["Point"].fullmatch(code)]


def apply_codes(values: np.ndarray, options: NumberOptions) -> np.ndarray:
    """Numbers with the user's codes replaced, and with NaN for the infinite."""
    values[~np.isfinite(values)] = np.nan
    for codes, meaning in ((options.missing, np.nan), (options.zero, 0.0)):
        for code in _numeric(_codes(codes)):
            values[values == code] = meaning
    return values


def is_missing(text: str, options: NumberOptions) -> bool:
    return _tidy(text) in ALWAYS_MISSING | _codes(options.missing)


def mostly_numbers(texts: list[str], options: NumberOptions) -> bool:
    """Whether a text field holds numbers, going by the first values that aren't codes."""
    codes = ALWAYS_MISSING | _codes(options.missing) | _codes(options.zero) | {"-"}
    values = list(itertools.islice((tidy for tidy in map(_tidy, filter(None, texts)) if tidy not in codes), 200))
    numbers = sum(any(pattern.fullmatch(value.rstrip("% ")) for pattern in PATTERNS.values()) for value in values)
    return 2 * numbers > len(values) or (not values and any(texts))


def parse_numbers(texts: list[str], options: NumberOptions, field: str, layer: str) -> np.ndarray:
    """The numbers in one text field."""
    coded = dict.fromkeys(ALWAYS_MISSING | _codes(options.missing), math.nan) | dict.fromkeys(_codes(options.zero), 0.0)
    tidied = {text: _tidy(text) for text in dict.fromkeys(texts)}
    written = {text: tidy for text, tidy in tidied.items() if tidy not in coded}
    if all(tidy.endswith("%") for tidy in written.values()):
        written = {text: tidy[:-1].rstrip() for text, tidy in written.items()}

    mark = options.decimal
    if mark == "Auto":
        fits_point = all(map(PATTERNS["Point"].fullmatch, written.values()))
        mark = "Comma" if not fits_point and _comma_shows(written.values()) else "Point"
    guessing = options.decimal == "Auto" and mark == "Point"
    points_in_doubt = guessing and _points_may_group(written.values())
    for text, tidy in written.items():
        doubtful = guessing and ("," in tidy or points_in_doubt) and THOUSANDS_OR_DECIMAL.fullmatch(tidy)
        if doubtful or not PATTERNS[mark].fullmatch(tidy):
            where = f"Field '{field}' of layer '{layer}' has '{text}' in row {texts.index(text) + 1}"
            raise InputError(f"{where}, {_remedy(tidy, bool(doubtful))}")
    values = {text: _value(written[text], mark) if text in written else coded[tidy] for text, tidy in tidied.items()}
    return apply_codes(np.array([values[text] for text in texts], float), options)


def numbers_in(features: Features, field: str, options: NumberOptions, texts: list[str] | None = None) -> np.ndarray:
    """A field's numbers: those that it stores, or else those in its text, for which `texts` may stand."""
    if field in features.numbers:
        return apply_codes(np.array(features.numbers[field], float), options)
    return parse_numbers(features.text[field] if texts is None else texts, options, field, features.name)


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
