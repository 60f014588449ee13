"""A flow diagram of the moves between two sets of classes."""

from __future__ import annotations

import textwrap

import numpy as np

from ..learning.legend import Legend
from .charts import chart, finish
from .page import Picture

GAPS = 0.3
"""The height of all the gaps between classes, as a share of that of all the classes."""
BAR = 0.03


def _tops(sizes: np.ndarray) -> np.ndarray:
    return np.r_[0, np.cumsum(sizes[:-1] + GAPS * sizes.sum() / max(len(sizes) - 1, 1))]


def flow_diagram(counts: np.ndarray, before: Legend, after: Legend, order: np.ndarray, stayed: np.ndarray) -> Picture:
    """A band for each of `counts`, which is earlier classes by later ones. The later are drawn in `order`.

    The bands marked in `stayed` are faint, so that the changes stand out.
    """
    counts, stayed = counts[:, order], stayed[:, order]
    sizes = counts.sum(axis=1), counts.sum(axis=0)
    starts = _tops(sizes[0])[:, None] + counts.cumsum(axis=1) - counts
    ends = _tops(sizes[1]) + counts.cumsum(axis=0) - counts
    x = np.linspace(0, 1, 24)
    ease = x * x * (3 - 2 * x)
    with chart("", "", width=10, height=max(5, 0.38 * max(counts.shape))) as axes:
        axes.set(position=(0, 0, 1, 1), xlim=(-0.85, 1.85))
        axes.set_axis_off()
        axes.invert_yaxis()
        for old, new in sorted(zip(*np.nonzero(counts)), key=lambda pair: not stayed[pair]):
            top = starts[old, new] + (ends[old, new] - starts[old, new]) * ease
            alpha = 0.22 if stayed[old, new] else 0.8
            axes.fill_between(x, top, top + counts[old, new], color=before.colours[old], alpha=alpha, linewidth=0)
        for side, (legend, places) in enumerate(((before, np.arange(len(before))), (after, order))):
            tops, colours = _tops(sizes[side]), [legend.colours[place] for place in places]
            axes.bar(side + (side - 0.5) * BAR, sizes[side], BAR, tops, color=colours)
            at = side + (side - 0.5) * 3 * BAR
            axes.text(at, -0.04 * counts.sum(), ("Before", "After")[side], ha=("right", "left")[side], weight="bold")
            for place, top, size in zip(places, tops, sizes[side]):
                label = f"{textwrap.shorten(legend.labels[place], 80, placeholder='…')} ({size:,})"
                axes.text(at, top + size / 2, textwrap.fill(label, 46), ha=("right", "left")[side], va="center")
        axes.set_ylim((1.04 + GAPS) * counts.sum(), -0.1 * counts.sum())
        return finish(axes, "The width of a band is its number of areas. Faint bands are areas that kept their class.")
