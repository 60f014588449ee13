"""The jobs behind `importweights` and `exportweights`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..graphs import formats
from ..graphs.build import link_table
from ..graphs.edges import index_by_id
from ..graphs.formats import LinkList, check_format
from ..graphs.options import ID
from ..graphs.places import Places
from ..runtime.feedback import InputError, listed, log
from ..tables.data import Features, Result, Table


def _rows(features: Features, links: LinkList, name: str) -> dict[str, int]:
    """The layer's row for each of the file's ids."""
    if ID in features.text:
        rows = index_by_id(features)
        if unknown := [each for each in links.ids if each not in rows]:
            raise InputError(
                f"'{name}' has ids that layer '{features.name}' doesn't: {listed(unknown)}. "
                "Check ID_FIELD, and any filter or selection."
            )
        return rows
    first = 0 if "0" in links.ids else 1  # libpysal counts from 0, and the others from 1
    rows = {str(row + first): row for row in range(len(features))}
    if links.regions != len(features) or not rows.keys() >= set(links.ids):
        raise InputError(
            f"The ids in '{name}' aren't the row numbers of '{features.name}'. Name the ID_FIELD that holds them."
        )
    log.warning(f"With no ID_FIELD, ids are taken for row numbers from {first}. The rows must have kept their order.")
    return rows


def import_weights(path: str, features: Features | None = None) -> Result:
    """A file's links: as lines between `features`, as the lines of a GraphML file with coordinates, or as a table."""
    file = Path(path)
    check_format(suffix := file.suffix.lower())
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
        "ISLANDS": links.regions - len(set(links.sources)),
    }
    if features is None:
        table = Table({"source": np.array(links.sources), "target": np.array(links.targets), "weight": links.weights})
        return Result({"OUTPUT": table}, figures={**figures})
    places, rows = Places.of(features), _rows(features, links, file.name)
    ends = places.by_row(len(features))[[[rows[each] for each in side] for side in (links.sources, links.targets)]].T
    if (ends < 0).any():
        raise InputError(
            f"Some linked features of '{features.name}' have no geometry. Leave INPUT blank to get a table."
        )
    return Result({"OUTPUT": link_table(features, places, ends, links.weights)}, figures={**figures})
