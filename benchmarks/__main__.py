"""Runs the benchmarks, prints each one's table, and puts it in its place in docs/benchmarks.md."""

from __future__ import annotations

import argparse
import importlib
import logging
import re
import warnings

from ..algorithms.runtime.about import ROOT

SECTIONS = {
    "nagae": "recipes",
    "gae": "recipes",
    "peers": "peers",
    "shortcuts": "shortcuts",
    "lloyd": "lloyd",
    "scale": "scale",
    "detailed": "scale",
    "floor": "floor",
    "samples": "interfaces",
    "large": "interfaces",
    "release": "release",
    "rerun": "floor",
    "attention": "networks",
    "embedding": "networks",
    "methods": "quality",
    "smoothing": "quality",
    "refinement": "quality",
    "stability": "quality",
    "form": "form",
    "steadiness": "tissue",
    "footprints": "tissue",
    "tissue": "tissue",
    "buildings": "buildings",
    "prediction": "prediction",
    "districts": "prediction",
    "prediction_speed": "prediction",
    "prediction_scale": "prediction",
    "profile": "profiling",
    "years": "uses",
    "lookalikes": "uses",
    "uses": "uses",
    "gpu": "gpu",
}
PAGE = ROOT / "docs" / "benchmarks.md"


def main() -> None:
    parser = argparse.ArgumentParser(prog="run.py bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--full", action="store_true", help="run the street recipe to its end, which takes 20 minutes")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"there is no section called {unknown.pop()}")
    logging.getLogger("spatial_gnn").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    for name in arguments.sections or SECTIONS:
        module = importlib.import_module(f".{SECTIONS[name]}", __package__)
        found = (
            module.gae(module.gae_recipe.FULL_STEPS) if name == "gae" and arguments.full else getattr(module, name)()
        )
        print(f"## {name}\n\n{found}\n", flush=True)
        marked = re.compile(f"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
        page = marked.sub(lambda match, found=found: f"{match[1]}{found}\n{match[2]}", PAGE.read_text(encoding="utf-8"))
        PAGE.write_text(page, encoding="utf-8")


if __name__ == "__main__":
    main()
