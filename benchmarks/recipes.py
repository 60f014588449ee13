"""Our two main jobs beside the published recipes, whole process against whole process."""

from __future__ import annotations

import itertools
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
SCALED_FROM_STEPS = 60_000
PUBLISHED_LOSS = 1.112
LONGER_STEPS = 2500
FINAL_QUALITY = 1.01
"""The street recipe has reached its final quality once its test loss is within this factor of its last."""
RECIPE_TAKES = ("to reach its final quality, the recipe takes", "the full recipe takes")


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
    results = [
        [f"the recipe, {PAPER_EPOCHS:,} epochs", recipe.seconds, recipe.gigabytes, *_shown(final), "", ""],
        [f"the recipe, stopped at its final quality: epoch {early[0]}", early[1], "", *_shown(early[2]), "", ""],
    ]
    # The recipe's classes have a cohesion of about 0.88, so that run is the one to compare.
    for title, settings in (("`COHESION=0.88`", {"COHESION": 0.88}), ("defaults", {})):
        ours = min((tool("classify", **inputs, **settings) for _ in range(3)), key=lambda run: run.seconds)
        quality = _shown({name: ours.output[name.upper()] for name in ("sed", "clustered")})
        hot = warm("classify", 3, **inputs, **settings)
        for process_kind, taken, memory in (("whole process", ours.seconds, ours.gigabytes), ("warm worker", hot, "")):
            ratios = [ratio(early[1], taken), ratio(recipe.seconds, taken)]
            results.append([f"`classify` with its report, {title}, {process_kind}", taken, memory, *quality, *ratios])
    return table(["run", "seconds", "peak GB", "SED", "clustered %", *RECIPE_TAKES], results)


def _shown(scores: dict[str, float]) -> list[str]:
    return [f"{scores['sed']:.1f}", f"{scores['clustered']:.1f}"]


def gae(steps: int = SCALED_FROM_STEPS) -> str:
    liege = reference("liege")
    recipe = process(sys.executable, "-m", gae_recipe.__name__, liege, steps)
    checks, start_up = recipe.output["checks"], recipe.seconds - recipe.output["loop"]
    done, elapsed, last = checks[-1]
    full = start_up + elapsed * gae_recipe.FULL_STEPS / done
    final, note = (last, "") if done >= gae_recipe.FULL_STEPS else (PUBLISHED_LOSS, f", scaled up from {done:,}")

    def reaching(loss: float) -> tuple[int, float, float, bool]:
        """The recipe's steps, seconds and loss when it first does that well, or at its end; and whether it did."""
        step, elapsed, found = next((check for check in checks if check[2] <= loss), checks[-1])
        return step, start_up + elapsed, found, found <= loss

    def times(loss: float, ours: float) -> str:
        _, theirs, _, reached = reaching(loss)
        return ("" if reached else "over ") + ratio(theirs, ours)

    step, early, loss, reached = reaching(FINAL_QUALITY * final)
    stopped = "stopped within 1% of that" if reached else "not yet within 1% of that"
    rows: list[list[object]] = [
        [f"the recipe, {gae_recipe.FULL_STEPS:,} steps{note}", full, recipe.gigabytes, f"{final:.3f}", "", "", ""],
        [f"the recipe, {stopped}: {step:,} steps", early, "", f"{loss:.3f}", "", "", ""],
    ]
    inputs = {"LAYERS": [liege], "DESIGN": "Paper", "MODEL": scratch() / "liege.safetensors"}
    for longer, seed in itertools.product((None, LONGER_STEPS), (1, 2, 3)):
        ours = tool("trainstreets", **inputs, SEED=seed, STEPS=longer)
        title = f"`trainstreets`, Paper, seed {seed}" + (f", with `STEPS={longer}`" if longer else "")
        loss = ours.output["TEST_LOSS"]
        ratios = [times(loss, ours.seconds), times(FINAL_QUALITY * final, ours.seconds), ratio(full, ours.seconds)]
        rows.append([title, ours.seconds, ours.gigabytes, f"{loss:.3f}", *ratios])
    return table(["run", "seconds", "peak GB", "test loss", "to reach our loss, the recipe takes", *RECIPE_TAKES], rows)
