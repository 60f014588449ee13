"""Charts and maps, as pictures that a page holds within itself."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib as mpl
import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from ..graphs.ground import Ground
from ..graphs.pieces import BLOCK_GEOMETRIES
from ..graphs.places import Places
from .page import Picture

INK = "#28509e"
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
def chart(x_label: str, y_label: str, *, width: float = 4.8, height: float = 3.2) -> Iterator[Axes]:
    """Axes to draw on. Call `finish` inside the block."""
    with mpl.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        box = (0.7 / width, 0.5 / height, 1 - 0.85 / width, 1 - 0.6 / height)
        yield Figure(figsize=(width, height)).add_axes(box, xlabel=x_label, ylabel=y_label)


def finish(axes: Axes, caption: str) -> Picture:
    axes.figure.savefig(stream := io.BytesIO(), format="svg", dpi=130, metadata={"Date": None})  # type: ignore[union-attr]
    return embed(stream.getvalue(), "svg+xml", caption)


def loss_curve(losses: np.ndarray, steps: int) -> Picture:
    with chart("Training step", "Loss") as axes:
        axes.plot(np.arange(1, len(losses) + 1) * steps / len(losses), losses, color=INK)
        return finish(axes, "The loss during training")


def _canvas(xy: np.ndarray) -> Axes:
    low, high = xy.min(axis=0), xy.max(axis=0)
    margin = 0.01 * (high - low).max() or 1
    spans = high - low + 2 * margin
    figure = Figure(figsize=tuple(np.maximum(9 * spans / spans.max(), 0.5)), dpi=130)
    axes = figure.add_axes((0, 0, 1, 1), aspect="equal")
    axes.set_axis_off()
    axes.set(xlim=(low[0] - margin, high[0] + margin), ylim=(low[1] - margin, high[1] + margin))
    return axes


def _flat_picture(axes: Axes, caption: str) -> Picture:
    axes.figure.savefig(stream := io.BytesIO(), format="png", pil_kwargs={"compress_level": 3})  # type: ignore[union-attr]
    return embed(stream.getvalue(), "png", caption)


def _draw_paths(
    axes: Axes,
    xy: np.ndarray,
    parts: np.ndarray,
    shades: np.ndarray,
    colours: Sequence[str],
    width: float,
    *,
    fill: bool,
) -> None:
    """One compound path for each colour, which is far quicker than a path for each feature."""
    codes = np.where(np.diff(parts, prepend=-1) != 0, Path.MOVETO, Path.LINETO).astype(np.uint8)
    for shade in np.unique(shades):
        path = Path(xy[shades == shade], codes[shades == shade])
        edge = "white" if fill and width > 0.3 else colours[shade]
        axes.add_artist(PathPatch(path, fill=fill, facecolor=colours[shade], edgecolor=edge, linewidth=width))


def place_map(places: Places, shades: np.ndarray, colours: Sequence[str], caption: str) -> Picture:
    """The places, each in `colours[shade]`. A shade of -1 takes the last colour."""
    scale = places.ground.scale()
    if not places.are_polygons:
        axes = _canvas(xy := places.centroids * scale)
        size = float(np.clip(250 / np.sqrt(len(xy)), 1, 9))
        for shade in np.unique(shades):
            axes.plot(*xy[shades == shade].T, "o", color=colours[shade], markersize=size, markeredgewidth=0)
        return _flat_picture(axes, caption)
    axes, width = _canvas(shapely.bounds(places.geometries).reshape(-1, 2) * scale), 0.4 * (len(places) < 2000)
    for start in range(0, len(places), BLOCK_GEOMETRIES):
        polygons, owners = shapely.get_parts(places.geometries[start : start + BLOCK_GEOMETRIES], return_index=True)
        rings, parents = shapely.get_rings(polygons, return_index=True)
        # A hole is left empty only if it winds against its shell.
        backward = shapely.is_ccw(rings) != (np.diff(parents, prepend=-1) != 0)
        rings[backward] = shapely.reverse(rings[backward])
        xy, parts = shapely.get_coordinates(rings, return_index=True)
        _draw_paths(axes, xy * scale, parts, shades[start + owners[parents[parts]]], colours, width, fill=True)
    return _flat_picture(axes, caption)


def line_map(
    xy: np.ndarray, parts: np.ndarray, ground: Ground, shades: np.ndarray, colours: Sequence[str], caption: str
) -> Picture:
    """Lines through the vertices `xy`, where `parts` numbers each vertex's line and `shades` colours each line."""
    axes = _canvas(xy := xy * ground.scale())
    width = float(np.clip(110 / np.sqrt(len(shades)), 0.35, 2))
    _draw_paths(axes, xy, parts, shades[parts], colours, width, fill=False)
    return _flat_picture(axes, caption)


def sketch(lines: Sequence[np.ndarray], reach: float, colour: str, caption: str = "") -> Picture:
    """A small drawing of lines given in metres from a marked centre, out to `reach`."""
    moves = "".join("M" + " ".join(f"{x:.1f},{-y:.1f}" for x, y in line * (50 / reach)) for line in lines)
    drawing = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="104" height="104" viewBox="-52 -52 104 104">'
        f'<circle r="51" fill="#f4f5f8"/><path d="{moves}" fill="none" stroke="#1d2330" stroke-width=".9"/>'
        f'<circle r="3" fill="{colour}" stroke="#1d2330" stroke-width=".6"/></svg>'
    )
    return embed(drawing.encode(), "svg+xml", caption)
