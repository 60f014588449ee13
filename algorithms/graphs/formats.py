"""GAL and GWT files, as GeoDa, spdep and libpysal write and read them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..runtime.feedback import InputError, listed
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
    if file.suffix.lower() not in (".gal", ".gwt"):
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
    if len(set(ids)) != regions or len(ids) != regions:
        raise InputError(
            f"'{path.name}' says it has {regions:,} regions, but lists {len(set(ids)):,}. Is it cut short?"
        )
    if unknown := sorted(set(targets) - set(ids)):
        raise InputError(
            f"'{path.name}' has neighbours that aren't among its regions: {listed(unknown)}. Export it again."
        )
    return LinkList(regions, ids, sources, targets, np.ones(len(sources)))


def read_gwt(path: Path) -> LinkList:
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
    return LinkList(regions, list(dict.fromkeys(sources + targets)), sources, targets, np.array(weights))


def _heading(ids: list[str], layer: str, field: str) -> str:
    if spaced := [name for name in ids if len(name.split()) != 1]:
        raise InputError(
            f"GAL and GWT can't hold ids with spaces, such as {listed(spaced, 3)}. Use another ID_FIELD, or GraphML."
        )
    return " ".join(["0", str(len(ids)), *("_".join(name.split()) or "Unknown" for name in (layer, field))])


def write_gal(graph: Graph, ids: list[str], layer: str, field: str) -> bytes:
    heading, targets, starts = (
        _heading(ids, layer, field),
        [ids[i] for i in graph.targets.tolist()],
        graph.starts.tolist(),
    )
    entries = (
        f"{name} {end - start}\n{' '.join(targets[start:end])}\n" for name, start, end in zip(ids, starts, starts[1:])
    )
    return f"{heading if field else len(ids)}\n{''.join(entries)}".encode()


def write_gwt(graph: Graph, ids: list[str], layer: str, field: str) -> bytes:
    links = zip(graph.sources.tolist(), graph.targets.tolist(), graph.weights.tolist())
    return (f"{_heading(ids, layer, field)}\n" + "".join(f"{ids[s]} {ids[t]} {w:.15g}\n" for s, t, w in links)).encode()


FORMATS = (".gal", ".gwt", ".graphml")


def check_format(suffix: str) -> None:
    if suffix not in FORMATS:
        raise InputError(f"A weights file must end in {listed(FORMATS)}, and not '{suffix}'.")
