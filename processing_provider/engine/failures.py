"""Explains the failures that installs of PyTorch are known for."""

from __future__ import annotations

import re

KNOWN = {
    r"WinError (1114|126)|c10\.dll|msvcp140": (
        "Windows has an old Visual C++ runtime. Install Microsoft's latest Visual C++ Redistributable, and restart."
    ),
    r"WinError 206|[Ll]ong [Pp]ath|name too long": (
        "A path passed Windows' 260 characters. Turn on long paths in Windows, or name a Python in a short folder on "
        "the options page."
    ),
    r"No space left|WinError 112|Disk quota": "The disk is full. Free some space and try again.",
    r"CERTIFICATE_VERIFY_FAILED|SSLError|invalid peer certificate": (
        "The connection's certificate isn't trusted, as happens behind some firewalls. Import your organisation's "
        "certificate in Settings > Options > Authentication, or point PIP_CERT at its PEM file."
    ),
    r"ProxyError|407 Proxy": "The proxy refused. Check Settings > Options > Network, or use a folder of wheels.",
    r"NewConnectionError|Name or service|name resolution|getaddrinfo|dns error|timed out": (
        "The package index can't be reached. Check the network and QGIS's proxy, or install from a folder of wheels."
    ),
    r"No matching distribution|ResolutionImpossible": (
        "A package has no build for this Python and system. A folder of wheels must be made for the same ones."
    ),
    r"No download found for request": "The uv on this computer is too old to supply Python. Update it, or remove it.",
    r"No module named '?encodings|No Python at|did not find executable": (
        "The Python that the engine was built from has gone, as happens when QGIS is upgraded. Rebuild the engine."
    ),
}


def explain(output: str) -> str:
    return next((advice for pattern, advice in KNOWN.items() if re.search(pattern, output)), "")
