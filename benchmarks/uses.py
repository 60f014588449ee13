"""`change` and `similar` on London: what they find, and how long they take."""

from __future__ import annotations

import geopandas as gpd
import numpy as np

from .. import algorithms as sg
from ..algorithms.geodemographics.changeoptions import FIXED, REFITTED
from ..algorithms.geodemographics.drift import CAUSES
from ..algorithms.tables.similarity import distances_to, most_alike
from .layers import rates, reference, scratch
from .measure import table, tool, warm

SOCIAL_RENTING = "ts0540007"


def years() -> str:
    earlier, later = (gpd.read_file(reference(f"london_lsoa_{year}_rates")) for year in (2011, 2021))
    fields, model, rows = [name for name in earlier if name.startswith("pct_")], scratch() / "2011.safetensors", []
    first = sg.AreaClassifier().fit(earlier[[*fields, "geometry"]])
    first.save(model)
    refitted = sg.AreaClassifier().fit(later[[*fields, "geometry"]], earlier_model=str(model))
    for name, labels, definitions in (
        ("`applymodel`", first.predict(later), FIXED),
        ("`classify` with `EARLIER_MODEL`", refitted.labels_, REFITTED),
    ):
        pairs = (earlier, first.labels_), (later, labels)
        classed = [frame.assign(group=np.where(found > 0, found, np.nan)) for frame, found in pairs]
        result = sg.change(*classed, "group", sg.ChangeOptions(definitions), id_field="LSOA11CD", fields=fields)
        figures, causes = result.figures, result.tables["OUTPUT"].columns["cause"]
        counts = [figures["FIRM"], figures["NEAR_TIES"], *((causes == cause).sum() for cause in CAUSES)]
        rows.append([name, figures["CHANGED_SHARE"], *(100 * count / figures["MATCHED"] for count in counts)])
    return table(["2021 classified by", "changed", "firm", "near ties", *(cause.lower() for cause in CAUSES)], rows)


def lookalikes() -> str:
    london, rows = rates("london_2021_rates"), []
    centres = gpd.read_file(reference("london_2021_rates"), columns=[]).to_crs(27700).centroid
    xy, social = centres.get_coordinates().to_numpy(), london.numbers[SOCIAL_RENTING]
    examples = np.flatnonzero(np.abs(social - 45) < 1)
    for name, values, embedding in (
        ("own values (the default)", london.matrix(list(london.numbers)), False),
        ("the default network's embedding", sg.AreaClassifier().fit(london).embedding_, True),
        ("NAGAE-d1's embedding", sg.AreaClassifier(design="d1").fit(london).embedding_, True),
    ):
        distances = (distances_to(values, values[[row]], embedding=embedding)[0] for row in examples)
        picks = np.array([most_alike(each, examples[[i]])[:20] for i, each in enumerate(distances)])
        near, means = np.linalg.norm(xy[picks] - xy[examples, None], axis=2) < 2000, social[picks].mean(axis=1)
        rows.append([name, 100 * near.mean(), np.median(means), np.percentile(means, 5)])
    return table(["compared by", "% within 2 km", "% social rented: median example", "5th percentile"], rows)


def uses() -> str:
    out, london, rows = scratch(), reference("london_2021_rates"), []
    written = {"OUTPUT": out / "uses.gpkg", "REPORT": out / "uses.html"}
    earlier, later = (reference(f"london_lsoa_{year}_rates") for year in (2011, 2021))
    both = {"INPUT": later, "BEFORE": earlier, "CLASS_FIELD": "LAD", "FIELD_PATTERN": "pct_*"}
    redrawn = {"INPUT": reference("london_oa_2011"), "CLASS_FIELD": "LOAC_supgrp_cd", "BEFORE": earlier}
    streets = {"INPUT": reference("columbus"), "EXAMPLES": reference("newport"), "EXPRESSION": "@id = 100"}
    for label, name, inputs in (
        ("4,835 areas, by code", "change", both | {"ID_FIELD": "LSOA11CD"}),
        ("25,053 areas on 4,835 others, by overlap", "change", redrawn | {"BEFORE_CLASS_FIELD": "LAD"}),
        (
            "23,913 areas, 167 variables",
            "similar",
            {"INPUT": london, "FIELD_PATTERN": "ts*", "EXPRESSION": "@id = 100"},
        ),
        ("a street of Newport in Columbus", "similar", streets),
    ):
        cold = tool(name, **inputs, **written)
        rows.append([f"`{name}`", label, cold.seconds, cold.gigabytes, warm(name, **inputs, **written)])
    return table(["tool", "work", "`qgis_process`", "its peak GB", "warm"], rows)
