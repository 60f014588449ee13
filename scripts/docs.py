"""Writes the reference of the tools from the provider itself: to docs/tools.md, or to the file named."""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path
from typing import Any

import headless
from qgis.core import Qgis

from spatial_gnn.algorithms.runtime.about import ROOT
from spatial_gnn.processing_provider import chains
from spatial_gnn.processing_provider.provider import TOOLS

SHARED_FROM = 3
"""An advanced parameter that so many tools have is described once."""


def row(parameter: Any) -> str:
    default, text = parameter.defaultValue(), f"**{parameter.description()}.** {parameter.help()}"
    if parameter.type() == "enum":
        text += " Choices: " + ", ".join(f"`{choice}`" for choice in parameter.options()) + "."
    optional = parameter.flags() & Qgis.ProcessingParameterFlag.Optional
    shown = f"`{default}`" if default not in (None, "") else "" if optional else "required"
    return f"| `{parameter.name()}` | {shown} | {text.replace('*;', chr(92) + '*;')} |"


def table(title: str, rows: list[str]) -> list[str]:
    return [f"| {title} | default | meaning |", "|---|---|---|", *rows, ""] if rows else []


def is_advanced(parameter: Any) -> bool:
    return bool(parameter.flags() & Qgis.ProcessingParameterFlag.Advanced)


def reference() -> str:
    headless.start()
    tools = [tool().create() for tool in TOOLS]
    uses = Counter(row(each) for tool in tools for each in tool.parameterDefinitions() if is_advanced(each))
    lines = [
        "# Tools",
        "",
        "Generated from the provider by `python3 scripts/run.py docs`. Each id starts with `spatialgnn:`.",
    ]
    lines += ["An output that is left out isn't written.", ""]
    for tool in tools:
        inputs = [each for each in tool.parameterDefinitions() if not each.isDestination()]
        advanced = [each for each in inputs if is_advanced(each)]
        lines += [f"## `{tool.name()}`: {tool.displayName()}", "", "\n\n".join(tool.paragraphs()), ""]
        lines += table("input", [row(each) for each in inputs if not is_advanced(each)])
        lines += table("advanced", [row(each) for each in advanced if uses[row(each)] < SHARED_FROM])
        if shared := [f"`{each.name()}`" for each in advanced if uses[row(each)] >= SHARED_FROM]:
            lines += [f"It also takes the [shared parameters](#shared-parameters) {', '.join(shared)}.", ""]
        helps = {each.name(): f" {each.help()}" for each in tool.destinationParameterDefinitions()}
        outputs = [
            f"| `{each.name()}` | {each.description()}.{helps.get(each.name(), '')} |"
            for each in tool.outputDefinitions()
        ]
        lines += ["| output | meaning |", "|---|---|", *outputs, ""]
    lines += [
        "## Shared parameters",
        "",
        *table("advanced", [text for text, count in uses.items() if count >= SHARED_FROM]),
    ]
    lines += ["## Chains", "", "| id | name | does | inputs | outputs |", "|---|---|---|---|---|"]
    for chain in map(chains.load, chains.FILES):
        names = [
            sorted(f"`{p.name()}`" for p in chain.parameterDefinitions() if p.isDestination() == out)
            for out in (False, True)
        ]
        cells = [f"`{chain.name()}`", chain.displayName(), chain.shortDescription(), *map(", ".join, names)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "docs" / "tools.md").write_text(reference(), encoding="utf-8")
