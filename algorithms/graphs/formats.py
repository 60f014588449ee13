"""GAL, GWT and KWT files, as GeoDa, spdep and libpysal write and read them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from ..runtime.feedback import InputError, listed
from ..tables.codes import repeated_codes
from .graph import Graph


@dataclass(frozen=True)
class LinkList:
    """A file's links. `regions` is how many areas it says there are, and `ids` those that it names."""

    regions: int
    ids: list[str]
    sources: list[str]
    targets: list[str]
    weights: np.ndarray


def _lines(path: Path) -> list[tuple[int, list[str]]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"'{path.name}' isn't UTF-8 text. Save it as that.") from error
    return [(number, words) for number, line in enumerate(text.splitlines(), 1) if (words := line.split())]


def _header(path: Path, words: list[str]) -> tuple[int, str]:
    """The count of regions and the id field, from "n" or from "0 n layer field"."""
    count = words[len(words) > 1] if words else ""
    if not count.isdecimal():
        raise InputError(f"The first line of '{path.name}' should be the number of regions, or '0 n layer id_field'.")
    # GeoDa quotes a name that has spaces.
    field = re.findall(r'"[^"]*"|\S+', " ".join(words))[-1].strip('"') if len(words) > 3 else ""
    return int(count), "" if field.lower() in ("unknown", "null", "na") else field


def id_field_of(path: str) -> str:
    """The field that a GAL or GWT file says its ids come from, if it says."""
    file = Path(path)
    if file.suffix.lower() not in (".gal", ".gwt", ".kwt"):
        return ""
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        return _header(file, next((words for line in stream if (words := line.split())), []))[1]


def read_gal(path: Path) -> LinkList:
    lines = _lines(path)
    regions = _header(path, lines[0][1] if lines else [])[0]
    # Read as a stream of words, since an island's empty line is there in some files and not in others.
    words = iter([(number, word) for number, line in lines[1:] for word in line])
    ids, sources, targets = [], [], []
    for number, source in words:
        count = next(words, (0, ""))[1]
        others = [word for _, (_, word) in zip(range(int(count) if count.isdecimal() else 0), words)]
        if not count.isdecimal() or len(others) < int(count):
            raise InputError(
                f"Line {number} of '{path.name}' should give an id and its number of neighbours, listed below it."
            )
        ids.append(source)
        sources += [source] * len(others)
        targets += others
    if repeated := repeated_codes(ids):
        raise InputError(f"'{path.name}' repeats the ids {listed(repeated)}. Export it with ids that all differ.")
    if len(ids) != regions:
        raise InputError(f"'{path.name}' says it has {regions:,} regions, but lists {len(ids):,}. Is it cut short?")
    if unknown := sorted(set(targets) - set(ids)):
        raise InputError(
            f"'{path.name}' has neighbours that aren't among its regions: {listed(unknown)}. Export it again."
        )
    return LinkList(regions, ids, sources, targets, np.ones(len(sources)))


def read_gwt(path: Path) -> LinkList:
    """A GWT file, or a KWT file, which is GeoDa's name for one of kernel weights."""
    lines = _lines(path)
    regions, weights = _header(path, lines[0][1] if lines else [])[0], []
    for number, words in lines[1:]:
        try:
            (weight,) = words[2:]
            weights.append(float(weight))
        except ValueError as error:
            raise InputError(
                f"Line {number} of '{path.name}' should be two ids and a weight, such as: 12 15 0.5"
            ) from error
    sources, targets = ([words[end] for _, words in lines[1:]] for end in (0, 1))
    if repeated := repeated_codes([f"{source} {target}" for source, target in zip(sources, targets)]):
        raise InputError(f"'{path.name}' repeats the links {listed(repeated, 3)}. Export it with ids that all differ.")
    ids = list(dict.fromkeys(sources + targets))
    # libpysal lists an island as a link to itself with a weight of 0.
    real = [source != target or weight != 0 for source, target, weight in zip(sources, targets, weights)]
    return LinkList(regions, ids, [*compress(sources, real)], [*compress(targets, real)], np.array(weights)[real])


def _heading(ids: list[str], layer: str, field: str) -> str:
    if spaced := [name for name in ids if len(name.split()) != 1]:
        raise InputError(
            f"GAL and GWT can't hold ids with spaces, such as {listed(spaced, 3)}. Use another ID_FIELD, or GraphML."
        )
    return " ".join(["0", str(len(ids)), *("_".join(name.split()) or "Unknown" for name in (layer, field))])


def write_gal(graph: Graph, ids: list[str], layer: str, field: str) -> bytes:
    heading = _heading(ids, layer, field)
    sources, targets, _ = graph.entries()
    names, starts = [ids[i] for i in targets.tolist()], np.searchsorted(sources, np.arange(len(ids) + 1)).tolist()
    entries = (
        f"{name} {end - start}\n{' '.join(names[start:end])}\n" for name, start, end in zip(ids, starts, starts[1:])
    )
    return f"{heading if field else len(ids)}\n{''.join(entries)}".encode()


def write_gwt(graph: Graph, ids: list[str], layer: str, field: str) -> bytes:
    sources, targets, weights = (column.tolist() for column in graph.entries())
    lines = [f"{ids[s]} {ids[t]} {weight:.15g}\n" for s, t, weight in zip(sources, targets, weights)]
    if not field and len(ids) - 1 not in sources + targets:
        lines.append(f"{ids[-1]} {ids[-1]} 0\n")  # without the last row, nothing would show that rows count from 1
    return f"{_heading(ids, layer, field)}\n{''.join(lines)}".encode()


WRITTEN_FORMATS = (".gal", ".gwt", ".graphml")
READ_FORMATS = (*WRITTEN_FORMATS, ".kwt")


def checked_format(suffix: str, formats: tuple[str, ...]) -> str:
    if suffix.lower() not in formats:
        raise InputError(f"A weights file must end in one of {listed(formats)}, and not '{suffix}'.")
    return suffix.lower()
