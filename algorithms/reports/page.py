"""Builds a report from plain parts. Everything is escaped as it is rendered, so users' text stays text."""

from __future__ import annotations

import platform
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..runtime.about import VERSION
from ..tables.palettes import diverging

LIBRARIES = ("torch", "torch_geometric", "numpy", "scipy", "sklearn", "shapely", "pyproj", "numba")


@dataclass(frozen=True)
class Cell:
    """A table's cell with a background (`fill`), a colour chip before its text, or emphasis.

    With `bar`, from 0 to 1, a bar of that length follows the text.
    """

    text: Any
    fill: str = ""
    chip: str = ""
    strong: bool = False
    light: bool = False
    bar: float | None = None


@dataclass(frozen=True)
class Picture:
    """A map may have a legend (`key`: colours, and what they mean) and an `inset`, which stand beside it."""

    source: str
    caption: str = ""
    key: Sequence[tuple[str, str]] = ()
    inset: str = ""


@dataclass(frozen=True)
class Card:
    title: str
    colour: str
    note: str
    lines: Sequence[str]
    pictures: Sequence[Picture] = ()


def show(value: Any) -> str:
    """A value for a reader: thousands grouped, and about four significant figures."""
    if isinstance(value, (bool, np.bool_)):
        return "yes" if value else "no"
    if isinstance(value, (int, np.integer)):
        return f"{value:,}"
    if value is None or (isinstance(value, (float, np.floating)) and not np.isfinite(value)):
        return "–"
    if isinstance(value, (float, np.floating)):
        size = abs(float(value))
        return f"{value:.2g}" if 0 < size < 0.01 else f"{value:,.{3 - int(np.log10(max(min(size, 1000), 1)))}f}"
    return str(value)


def heat(text: Any, value: float) -> Cell:
    """A cell shaded from blue at -1 to red at 1."""
    return Cell(text, fill=diverging(value) if np.isfinite(value) else "", light=bool(abs(value) > 0.75))


def _cell(value: Any) -> Cell:
    return value if isinstance(value, Cell) else Cell(value)


def _is_wording(cell: Cell) -> bool:
    """Whether a cell's column is set to the left, as words and bars are, and not to the right, as figures are."""
    return cell.bar is not None or bool(cell.chip) or (isinstance(cell.text, str) and cell.text[:1].isalpha())


class Page:
    def __init__(self, title: str, lead: str) -> None:
        self._title, self._lead = title, lead
        self._blocks: list[tuple[str, Any]] = []

    def section(self, title: str, text: str = "") -> None:
        self._blocks.append(("section", title))
        self.text(text)

    def subsection(self, title: str, text: str = "") -> None:
        self._blocks.append(("subsection", title))
        self.text(text)

    def text(self, text: str) -> None:
        self._blocks += [("text", text)] * bool(text)

    def headlines(self, figures: Mapping[str, Any]) -> None:
        self._blocks.append(("headlines", figures))

    def pictures(self, *pictures: Picture) -> None:
        self._blocks.append(("pictures", pictures))

    def cards(self, cards: Sequence[Card]) -> None:
        self._blocks.append(("cards", cards))

    def table(self, head: Sequence[Any], rows: Sequence[Sequence[Any]], *, folded: str = "") -> None:
        """With `folded`, the table is hidden behind that caption until it is clicked."""
        cells = [[_cell(value) for value in row] for row in rows]
        worded = [any(_is_wording(cell) for cell in column) for column in zip(*cells)]
        table = {"head": [_cell(value) for value in head], "rows": cells, "worded": worded, "folded": folded}
        self._blocks.append(("table", table))

    def render(self, settings: Mapping[str, Any]) -> bytes:
        """The finished page, ending with what is needed to repeat the run."""
        versions = {"Spatial GNN": VERSION, "Python": platform.python_version()}
        versions.update({name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules})
        self.section("To repeat this run", ", ".join(f"{name} {version}" for name, version in versions.items()) + ".")
        rows = [[name, "blank" if value in (None, "") else str(value)] for name, value in settings.items()]
        self.table(["Parameter", "Value"], rows, folded="Settings")
        environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        environment.filters["show"] = show
        template = environment.from_string(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
        return template.render(title=self._title, lead=self._lead, blocks=self._blocks).encode(errors="replace")
