"""Our two main jobs beside the published recipes, whole process against whole process."""

from __future__ import annotations

import sys

import numpy as np
import pyogrio

from .. import algorithms as sg
from ..algorithms.geodemographics.scores import Scorer
from ..algorithms.graphs.study import Study
from ..algorithms.learning.kmeans import kmeans, squared_distances
from . import gae_recipe, nagae_recipe
from .layers import read, reference, scratch
from .measure import process, ratio, table, tool, warm

PAPER_EPOCHS = 1167
SCALED_FROM_STEPS = 40_000
PUBLISHED_LOSS = 1.112
LONGER_STEPS = 2500


def nagae() -> str:
    london, output = reference("london_2021_rates"), scratch() / "recipe.gpkg"
    recipe = process(sys.executable, nagae_recipe.__file__, london, output, "ts", PAPER_EPOCHS)
    study = Study.of(read(london, numbers="ts"))
    scorer, rows = Scorer.of(study, sg.GraphOptions(), None), study.places.rows
    final = scorer.score(pyogrio.read_dataframe(output, columns=["class"])["class"].to_numpy()[rows] - 1)
    early = [PAPER_EPOCHS, recipe.seconds, final]
    for epoch, elapsed in recipe.output["snapshots"].items():
        embedding = np.load(f"{output}.{epoch}.npy")[rows]
        scores = scorer.score(squared_distances(embedding, kmeans(embedding, 8, seed=0)).argmin(axis=1))
        if scores["sed"] <= final["sed"] * 1.005 and scores["clustered"] >= final["clustered"] - 0.5:
            early = [epoch, recipe.seconds - recipe.output["training"] + elapsed, scores]
            break
    inputs = {"INPUT": london, "FIELD_PATTERN": "ts*", "OUTPUT": scratch() / "ours.gpkg"}
    inputs |= {"MODEL": scratch() / "ours.safetensors", "REPORT": scratch() / "ours.html"}
    ours = min((tool("classify", **inputs) for _ in range(3)), key=lambda run: run.seconds)
    hot, quality = warm("classify", 3, **inputs), [f"{ours.output[name]:.1f}" for name in ("SED", "CLUSTERED")]

    def shown(scores: dict[str, float]) -> list[str]:
        return [f"{scores['sed']:.1f}", f"{scores['clustered']:.1f}"]

    return table(
        ["run", "seconds", "peak GB", "SED", "clustered %", "the full recipe takes"],
        [
            [f"the recipe, {PAPER_EPOCHS:,} epochs", recipe.seconds, recipe.gigabytes, *shown(final), ""],
            [
                f"the recipe, stopped at its final quality: epoch {early[0]}",
                early[1],
                "",
                *shown(early[2]),
                ratio(recipe.seconds, early[1]),
            ],
            [
                "`classify`, whole process, with its report",
                ours.seconds,
                ours.gigabytes,
                *quality,
                ratio(recipe.seconds, ours.seconds),
            ],
            ["`classify`, warm worker, with its report", hot, "", *quality, ratio(recipe.seconds, hot)],
        ],
    )


def gae(steps: int = SCALED_FROM_STEPS) -> str:
    liege = reference("liege")
    recipe = process(sys.executable, "-m", gae_recipe.__name__, liege, steps)
    checks, start_up = recipe.output["checks"], recipe.seconds - recipe.output["loop"]
    done, elapsed, last = checks[-1]
    full = start_up + elapsed * gae_recipe.FULL_STEPS / done
    final, note = (last, "") if done >= gae_recipe.FULL_STEPS else (PUBLISHED_LOSS, f", scaled up from {done:,}")
    rows: list[list[object]] = [
        [f"the recipe, {gae_recipe.FULL_STEPS:,} steps{note}", full, recipe.gigabytes, f"{final:.3f}", ""]
    ]
    for step, elapsed, loss in [check for check in checks if check[2] <= 1.01 * final][:1]:
        rows.append(
            [
                f"the recipe, stopped within 1% of that: {step:,} steps",
                start_up + elapsed,
                "",
                f"{loss:.3f}",
                ratio(full, start_up + elapsed),
            ]
        )
    for seed, steps in [(1, None), (2, None), (3, None), (1, LONGER_STEPS), (2, LONGER_STEPS), (3, LONGER_STEPS)]:
        ours = tool(
            "trainstreets",
            DESIGN="Paper",
            LAYERS=[liege],
            SEED=seed,
            STEPS=steps,
            MODEL=scratch() / "liege.safetensors",
        )
        title = f"`trainstreets`, seed {seed}" + (f", with `STEPS={steps}`" if steps else "")
        rows.append([title, ours.seconds, ours.gigabytes, f"{ours.output['TEST_LOSS']:.3f}", ratio(full, ours.seconds)])
    return table(["run", "seconds", "peak GB", "test loss", "the full recipe takes"], rows)
