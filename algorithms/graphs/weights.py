"""The jobs behind `importweights` and `exportweights`."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..data import Features, Result, Table
from ..feedback import InputError, listed, log
from ..limits import require_memory
from . import formats
from .build import build, in_row_order, link_table, names_of, summary
from .edges import index_by_id
from .formats import LinkList
from .options import ID, Edges, GraphOptions
from .places import Places

FORMATS = (".gal", ".gwt", ".graphml")


def _check_format(suffix: str) -> None:
    if suffix not in FORMATS:
        raise InputError(f"A weights file must end in {listed(FORMATS)}, and not '{suffix}'.")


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
    _check_format(suffix := file.suffix.lower())
    if suffix == ".graphml":
        from . import graphml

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


def export_weights(
    features: Features,
    suffix: str,
    options: GraphOptions = GraphOptions(),
    *,
    edges: Edges | None = None,
    id_field: str = "",
) -> Result:
    """The layer's graph as the bytes of a file with that `suffix`."""
    _check_format(suffix)
    places = Places.of(features)
    graph, ids = (
        in_row_order(build(features, places, options, edges), places, len(features)),
        names_of(features).astype(str).tolist(),
    )
    size = len(graph.targets) * (2000 if suffix == ".graphml" else 200)
    require_memory(size, f"Writing {len(graph.targets):,} links", "Use a sparser graph, or GAL.")
    if suffix == ".graphml":
        from . import graphml

        content = graphml.write_places(graph, ids, places, features.crs)
    else:
        if suffix == ".gal" and (graph.weights != 1).any():
            log.warning("GAL holds no weights, so only the links are written. GWT and GraphML keep them.")
        content = (formats.write_gal if suffix == ".gal" else formats.write_gwt)(graph, ids, features.name, id_field)
    return Result(files={"OUTPUT": content}, figures=summary(graph))
