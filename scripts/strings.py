"""Lists the strings of the interface as a Qt Linguist file.

Most reach `tr` as data, from the tools' declarations, where Qt's own lupdate wouldn't find them.
"""

from __future__ import annotations

import ast
import sys
from pathlib import Path
from xml.sax.saxutils import escape

import headless

from spatial_gnn.algorithms.runtime.about import ROOT
from spatial_gnn.processing_provider import chains
from spatial_gnn.processing_provider.provider import TOOLS


def strings() -> set[str]:
    headless.start()
    found: set[str] = set()
    for chain in map(chains.load, chains.FILES):
        found |= {chain.displayName(), *(each.description() for each in chain.destinationParameterDefinitions())}
    for tool in (kind().create() for kind in TOOLS):
        found |= {
            tool.displayName(),
            tool.group(),
            *tool.paragraphs(),
            *(each.help() for each in tool.parameterDefinitions()),
        }
        found |= {each.description() for each in (*tool.parameterDefinitions(), *tool.outputDefinitions())}
    for file in (*ROOT.glob("*.py"), *(ROOT / "ui").rglob("*.py"), *(ROOT / "processing_provider").rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if (
                isinstance(node, ast.Call)
                and getattr(node.func, "id", "") == "tr"
                and isinstance(node.args[0], ast.Constant)
            ):
                found.add(str(node.args[0].value))
    return found


if __name__ == "__main__":
    messages = [
        f'<message><source>{escape(text)}</source><translation type="unfinished"/></message>'
        for text in sorted(strings())
    ]
    lines = ['<?xml version="1.0" encoding="utf-8"?>', '<TS version="2.1"><context><name>SpatialGNN</name>', *messages]
    Path(sys.argv[1]).write_text("\n".join([*lines, "</context></TS>\n"]), encoding="utf-8")
