"""Charts and maps, as pictures that a page holds within itself."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import matplotlib as mpl
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar
from numpy.lib.stride_tricks import sliding_window_view

from ..graphs.ground import Ground
from ..graphs.pieces import BLOCK_GEOMETRIES
from ..graphs.places import Places
from .page import Picture

INK = "#28509e"
TEXT = "#1d2330"
MAP_INCHES, INSET_INCHES, SCALE_BAR_INCHES = 8.0, 3.6, 0.35
CROWD = 200
"""The fewest features in one part of a map that call for an inset."""
EVEN_SCALE_METRES, ANY_SCALE_METRES = 300_000, 6_000_000
"""On a map wider than the first, the scale holds only at the centre. One wider than the second gets no scale bar."""
STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a field's name may hold dollar signs
    "svg.fonttype": "none",  # the browser draws the text, so any script shows
    "svg.hashsalt": "spatial_gnn",
}


def embed(content: bytes, kind: str, caption: str = "") -> Picture:
    return Picture(f"data:image/{kind};base64,{base64.b64encode(content).decode()}", caption)


@contextmanager
def chart(x_label: str, y_label: str, *, width: float = 4.8, height: float = 3.2, left: float = 0.7) -> Iterator[Axes]:
    """Axes to draw on, with sizes in inches and a `left` margin for their labels. Call `finish` inside the block."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        box = (left / width, 0.5 / height, 1 - (left + 0.15) / width, 1 - 0.6 / height)
        yield Figure(figsize=(width, height)).add_axes(box, xlabel=x_label, ylabel=y_label)


def finish(axes: Axes, caption: str) -> Picture:
    axes.figure.savefig(stream := io.BytesIO(), format="svg", dpi=130, metadata={"Date": None})  # type: ignore[union-attr]
    return embed(stream.getvalue(), "svg+xml", caption)


def loss_curve(losses: np.ndarray, steps: int, meaning: str = "") -> Picture:
    with chart("Training step", "Loss") as axes:
        axes.plot(np.arange(1, len(losses) + 1) * steps / len(losses), losses, color=INK)
        return finish(axes, f"The loss during training. {meaning}" if meaning else "The loss during training")


@dataclass(frozen=True)
class Outline:
    """Features made ready to draw, as often as is needed. `kind` is "polygons", "lines" or "points".

    `xy` holds their vertices in metres, `starts` marks the first of each ring or line, and `owners` numbers the
    feature that each belongs to.
    """

    kind: str
    xy: np.ndarray
    starts: np.ndarray
    owners: np.ndarray
    ground: Ground

    @classmethod
    def of(cls, places: Places) -> Outline:
        scale, dimensions = places.ground.scale(), shapely.get_dimensions(places.geometries)
        kind = "polygons" if places.are_polygons else "lines" if (dimensions == 1).all() else "points"
        if kind == "points":
            return cls(
                kind, places.centroids * scale, np.ones(len(places), bool), np.arange(len(places)), places.ground
            )
        blocks = []
        for start in range(0, len(places), BLOCK_GEOMETRIES):
            lines, owners = shapely.get_parts(places.geometries[start : start + BLOCK_GEOMETRIES], return_index=True)
            if kind == "polygons":
                lines, parents = shapely.get_rings(lines, return_index=True)
                # A hole is left empty only if it winds against its shell.
                backward = shapely.is_ccw(lines) != _firsts(parents)
                lines[backward], owners = shapely.reverse(lines[backward]), owners[parents]
            xy, parts = shapely.get_coordinates(lines, return_index=True)
            blocks.append((xy * scale, _firsts(parts), (start + owners[parts]).astype(np.int32)))
        xy, starts, owners = map(np.concatenate, zip(*blocks))
        return cls(kind, xy, starts, owners, places.ground)

    @cached_property
    def extent(self) -> np.ndarray:
        """The lower left and the upper right corner of the whole map."""
        low, high = np.array([(axis.min(), axis.max()) for axis in self.xy.T]).T
        margin = np.maximum(0.01 * (high - low).max() or 1, (0.15 * (high - low).max() - (high - low)) / 2)
        return np.array([low - margin, high + margin])

    @cached_property
    def crowded(self) -> np.ndarray | None:
        """Likewise for the square in which features are densest, if they are too dense there to be seen."""
        points, cells = self.xy[_firsts(self.owners)], 60
        low, cell = self.extent[0], np.ptp(self.extent, axis=0).max() / cells
        x, y = ((points - low) / cell).T
        counts = np.histogram2d(x, y, bins=cells, range=[(0, cells)] * 2)[0]
        sums = {side: sliding_window_view(counts, (side, side)).sum(axis=(2, 3)) for side in (3, 6, 12)}
        most, usual = sums[12].max(), 12**2 * counts[counts > 0].mean()
        side = next(side for side, found in sums.items() if found.max() >= 0.7 * most)
        if most < CROWD or (side == 12 and most < 1.3 * usual and most < 5 * CROWD):
            return None
        corner = low + cell * np.array(np.unravel_index(sums[side].argmax(), sums[side].shape))
        return np.array([corner, corner + side * cell])

    def map(
        self,
        shades: np.ndarray,
        colours: Sequence[str],
        caption: str = "",
        labels: Sequence[str] = (),
        pins: Sequence[tuple[int, str]] = (),
    ) -> Picture:
        """Each feature in `colours[shade]`, with a scale bar, and an inset if some part is crowded.

        A shade of -1 takes the last colour. `labels` say what the colours mean, and make the legend; that of the last
        colour is shown only if some feature has it. `pins` mark features, by number, with a disc that holds some text.
        """
        axes = Figure(dpi=130).add_axes((0, 0, 1, 1), aspect="equal")
        axes.set_axis_off()
        self._draw(axes, shades, colours)
        for feature, text in pins:
            x, y = self.xy[slice(*np.searchsorted(self.owners, [feature, feature + 1]))].mean(axis=0)
            axes.plot(x, y, "o", color=colours[shades[feature]], markersize=14 if text else 8, mec="white", zorder=4)
            axes.text(x, y, text, color="white", size=7.5, ha="center", va="center_baseline", clip_on=True, zorder=4)
        inset = ""
        if self.crowded is not None:
            inset = self._view(axes, self.crowded, INSET_INCHES)
            side = self.crowded[1, 0] - self.crowded[0, 0]
            axes.add_artist(Rectangle(tuple(self.crowded[0]), side, side, fill=False, edgecolor=TEXT, zorder=3))
        key = [(colour, label) for colour, label in zip(colours, labels) if label]
        if len(labels) == len(colours) and labels[-1] and not np.isin([-1, len(colours) - 1], shades).any():
            key.pop()
        return Picture(self._view(axes, self.extent, MAP_INCHES), caption, key, inset)

    def _draw(self, axes: Axes, shades: np.ndarray, colours: Sequence[str]) -> None:
        """One compound path for each colour, which is far quicker than a path for each feature."""
        codes = np.where(self.starts, Path.MOVETO, Path.LINETO).astype(np.uint8)
        thinness, vertex_shades = 1 / np.sqrt(len(shades)), shades.astype(np.int16)[self.owners]
        for shade in np.unique(shades).tolist():
            chosen, colour = vertex_shades == shade, colours[shade]
            if self.kind == "points":
                size = float(np.clip(250 * thinness, 1, 9))
                axes.plot(*self.xy[chosen].T, "o", color=colour, markersize=size, markeredgewidth=0)
                continue
            if self.kind == "lines":
                patch = PathPatch(Path(self.xy[chosen], codes[chosen]), fill=False, edgecolor=colour)
                patch.set_linewidth(float(np.clip(110 * thinness, 0.35, 2)))
            else:  # among thousands of polygons, outlines would hide the colours
                patch = PathPatch(Path(self.xy[chosen], codes[chosen]), facecolor=colour, edgecolor="white")
                patch.set_linewidth(0.4 * (len(shades) < 2000))
            axes.add_artist(patch)

    def _view(self, axes: Axes, corners: np.ndarray, inches: float) -> str:
        """The part of the drawing between two corners, with its scale bar below, as a picture's source."""
        figure, spans = cast(Figure, axes.figure), corners[1] - corners[0]
        width, height = inches * spans / spans.max()
        figure.set_size_inches(width, height + SCALE_BAR_INCHES)
        strip = SCALE_BAR_INCHES / (height + SCALE_BAR_INCHES)
        axes.set_position((0, strip, 1, 1 - strip))
        axes.set(xlim=corners[:, 0], ylim=corners[:, 1])
        bar = None
        # Far from the centre of a wide map, an inset's scale would be wrong.
        widest = ANY_SCALE_METRES if corners is self.extent else EVEN_SCALE_METRES
        if self.ground.known and np.ptp(self.extent, axis=0).max() < widest:
            metres, text = scale_bar(spans[0])
            if np.ptp(self.extent, axis=0).max() > EVEN_SCALE_METRES:
                text += " at the map's centre"
            thickness = spans.max() / inches / 30
            bar = AnchoredSizeBar(
                axes.transData, metres, text, "lower left", 0.2, sep=3, size_vertical=thickness, frameon=False
            )
            bar.set_bbox_to_anchor(figure.bbox)
            axes.add_artist(bar)
        figure.savefig(stream := io.BytesIO(), format="png", pil_kwargs={"compress_level": 3})
        if bar:
            bar.remove()
        return embed(stream.getvalue(), "png").source


def _firsts(numbers: np.ndarray) -> np.ndarray:
    """Marks the start of each run of equal numbers."""
    return np.append(True, numbers[1:] != numbers[:-1])[: len(numbers)]


def scale_bar(width: float) -> tuple[float, str]:
    """The round length in metres, and its label, that takes up to a quarter of a map so many metres wide."""
    power = 10 ** np.floor(np.log10(width / 4))
    metres = float(max(step * power for step in (1, 2, 5) if step == 1 or step * power <= width / 4))
    return metres, f"{metres / 1000:,g} km" if metres >= 1000 else f"{metres:g} m"


def place_map(
    places: Places, shades: np.ndarray, colours: Sequence[str], caption: str, labels: Sequence[str] = ()
) -> Picture:
    """A map of polygons, lines or points. See `Outline.map`."""
    return Outline.of(places).map(shades, colours, caption, labels)


def line_map(
    xy: np.ndarray,
    parts: np.ndarray,
    ground: Ground,
    shades: np.ndarray,
    colours: Sequence[str],
    caption: str,
    labels: Sequence[str] = (),
) -> Picture:
    """A map of lines through the vertices `xy`, where `parts` numbers each vertex's line. See `Outline.map`."""
    return Outline("lines", xy * ground.scale(), _firsts(parts), parts, ground).map(shades, colours, caption, labels)


def sketch(lines: Sequence[np.ndarray], reach: float, colour: str, caption: str = "") -> Picture:
    """A small drawing of lines given in metres from a marked centre, out to `reach`."""
    moves = "".join("M" + " ".join(f"{x:.1f},{-y:.1f}" for x, y in line * (50 / reach)) for line in lines)
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="104" height="104" viewBox="-52 -52 104 104">'
        f'<circle r="51" fill="#f4f5f8"/><path d="{moves}" fill="none" stroke="#1d2330" stroke-width=".9"/>'
        f'<circle r="3" fill="{colour}" stroke="#1d2330" stroke-width=".6"/></svg>'
    )
    return embed(drawing.encode(), "svg+xml", caption)
