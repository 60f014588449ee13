"""What the methods find on the reference layers."""

from __future__ import annotations

import csv
import dataclasses
import itertools

import numpy as np
from sklearn.metrics import adjusted_rand_score

from .. import algorithms as sg
from ..algorithms.geodemographics.method_options import METHODS
from .layers import read, reference, scratch
from .measure import table, tool

TARGETS = 5


def methods() -> str:
    runs = [(method, {"METHOD": method, "REFINE": False}) for method in METHODS]
    runs += [("k-means, refined", {"METHOD": "k-means", "REFINE": True}), ("**NAGAE, refined: the default**", {})]
    runs += [
        (f"NAGAE, COHESION {cohesion}", {"COHESION": cohesion}) for cohesion in (0.6, 0.7, 0.76, 0.8, 0.85, 0.92, 0.95)
    ]
    rows = []
    for title, settings in runs:
        run = tool(
            "classify",
            INPUT=reference("london_2021_rates"),
            FIELD_PATTERN="ts*",
            OUTPUT=scratch() / "m.gpkg",
            **settings,
        )
        rows.append(
            [
                title,
                f"{run.output['SED']:.1f}",
                f"{run.output['CLUSTERED']:.1f}",
                f"{run.output['SAME_LINKS']:.2f}",
                run.seconds,
            ]
        )
    return table(["method", "SED", "clustered %", "same-class links", "seconds"], rows)


def stability() -> str:
    with open(reference("oac2011_u_variables"), encoding="utf-8-sig") as file:
        totals = {row["VariableCode"]: row["Denominator"] for row in csv.DictReader(file)}
    layers, rows = [read(reference("london_2021_rates"), numbers="ts")], []
    for name in ("se_england_lsoa_2011", "leicestershire_oa_2011"):
        counts = read(reference(name), numbers=("u", "Total"))
        found = counts.numbers
        shares = {
            code: 100 * found[code] / found[total] if total else found[code]
            for code, total in totals.items()
            if code in found
        }
        layers.append(dataclasses.replace(counts, numbers=shares))
    for layer, refine in itertools.product(layers, (False, True)):
        results = [sg.classify(layer, sg.ClassifyOptions.of(refine=refine, seed=seed)) for seed in range(1, 6)]
        classes = [result.tables["OUTPUT"].columns["class"].data for result in results]
        spans = [
            f"{min(v):.1f} to {max(v):.1f}" for v in ([r.figures[k] for r in results] for k in ("SED", "CLUSTERED"))
        ]
        agreement = min(adjusted_rand_score(*pair) for pair in itertools.combinations(classes, 2))
        rows.append([f"`{layer.name}`", "on" if refine else "off", *spans, f"{agreement:.2f}"])
    return table(["layer", "REFINE", "SED", "clustered %", "least adjusted Rand"], rows)


def prediction() -> str:
    with open(reference("london_2021_rates_fields"), encoding="utf-8-sig") as file:
        fields = list(csv.DictReader(file))
    rows, scores = [], []
    # Evenly spaced through the list of fields, and so not chosen by their results.
    for target in fields[len(fields) // (2 * TARGETS) :: len(fields) // TARGETS][:TARGETS]:
        others = [field["field"] for field in fields if field["table"] != target["table"]]
        outputs = {"OUTPUT": scratch() / "p.gpkg", "REPORT": scratch() / "p.html"}
        run = tool("predict", INPUT=reference("london_2021_rates"), TARGET=target["field"], FIELDS=others, **outputs)
        scores.append([run.output[name] for name in ("OLS_SCORE", "SLX_SCORE", "CV_SCORE")])
        rows.append(
            [f"{target['table']}: {target['variable']}"[:80], *(f"{score:.3f}" for score in scores[-1]), run.seconds]
        )
    rows.append(["**mean**", *(f"{score:.3f}" for score in np.mean(scores, axis=0)), ""])
    return table(["target", "OLS", "SLX", "GraphSAGE", "seconds"], rows)
