"""The job of `importweights`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..graphs import formats
from ..graphs.build import link_table
from ..graphs.edges import rows_by_id
from ..graphs.formats import LinkList
from ..graphs.options import ID
from ..graphs.places import Places
from ..runtime.feedback import InputError, listed, log
from ..tables.codes import repeated_codes
from ..tables.data import Features, Result, Table


def _rows_by_code(features: Features, links: LinkList, name: str) -> np.ndarray:
    rows = rows_by_id(features, links.ids, name)
    if shared := repeated_codes([features.text[ID][row] for row in rows]):
        raise InputError(f"'{name}' spells each of the ids {listed(shared)} in several ways. Export it again.")
    return rows


def _rows_by_number(features: Features, links: LinkList, name: str) -> np.ndarray:
    """Takes the ids for row numbers, which count from 0 in libpysal and from 1 in GeoDa and spdep."""
    count = len(features)
    firsts = [first for first in (0, 1) if set(links.ids) <= {str(row + first) for row in range(count)}]
    if links.regions != count or not firsts:
        raise InputError(
            f"The ids of the {links.regions:,} regions in '{name}', {listed(links.ids, 4)}, aren't the numbers of the "
            f"{count:,} rows of '{features.name}'. Name the ID_FIELD that holds them."
        )
    if len(firsts) > 1:
        raise InputError(
            f"'{name}' names neither 0 nor {count}, so its ids could count the rows of '{features.name}' from 0, as "
            "libpysal does, or from 1, as GeoDa and spdep do. Add a field that numbers the rows as the file does, "
            "and name it as ID_FIELD."
        )
    log.warning(
        f"With no ID_FIELD, ids are taken for row numbers from {firsts[0]}. The rows must have kept their order."
    )
    return np.array(links.ids, np.int64) - firsts[0]


def import_weights(path: str, features: Features | None = None) -> Result:
    """Read the links in a weights file.

    Parameters
    ----------
    path : str
        A GAL, GWT, KWT or GraphML file.
    features : Features, optional
        The layer that the file describes, to draw the links on. Its text column ``"id field"`` holds the file's ids.
        Without that column they are taken for row numbers, provided that the file shows whether it counts from 0 or
        from 1.

    Returns
    -------
    Result
        The table ``OUTPUT`` has ``source``, ``target`` and ``weight``, with links of weight 0 and the diagonal. It
        has lines if `features` is given, or if a GraphML file has coordinates. The figures are ``LINKS``,
        ``REGIONS`` and ``ISLANDS``.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     file = pathlib.Path(folder, "towns.gwt")
    ...     _ = file.write_text("0 3 towns code\\nA B 0.5\\nB A 0.5\\n")
    ...     sg.import_weights(str(file)).figures
    {'LINKS': 2, 'REGIONS': 3, 'ISLANDS': 1}
    """
    file = Path(path)
    suffix = formats.checked_format(file.suffix, formats.READ_FORMATS)
    if suffix == ".graphml":
        from ..graphs import graphml

        network = graphml.read(file)
        if features is None and (lines := graphml.as_lines(network)):
            return Result({"OUTPUT": lines}, figures={"LINKS": network.number_of_edges(), "REGIONS": len(network)})
        links = graphml.as_links(network)
    else:
        links = formats.read_gal(file) if suffix == ".gal" else formats.read_gwt(file)
    if not links.sources:
        raise InputError(f"'{file.name}' holds no links.")
    if suffix == ".gwt":
        log.info("The file's third column is now the weight. In a GWT file from GeoDa, that is the distance.")
    figures = {
        "LINKS": len(links.sources),
        "REGIONS": links.regions,
        "ISLANDS": links.regions
        - len({source for source, target in zip(links.sources, links.targets) if source != target}),
    }
    if features is None:
        table = Table({"source": np.array(links.sources), "target": np.array(links.targets), "weight": links.weights})
        return Result({"OUTPUT": table}, figures={**figures})
    places = Places.of(features)
    rows = dict(zip(links.ids, (_rows_by_code if ID in features.text else _rows_by_number)(features, links, file.name)))
    ends = places.by_row(len(features))[[[rows[each] for each in side] for side in (links.sources, links.targets)]].T
    if (ends < 0).any():
        raise InputError(
            f"Some linked features of '{features.name}' have no geometry. Leave INPUT blank to get a table."
        )
    return Result({"OUTPUT": link_table(features, places, ends, links.weights)}, figures={**figures})
