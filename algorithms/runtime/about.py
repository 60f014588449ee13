"""Where the plugin is, and which version."""

import configparser
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

_metadata = configparser.ConfigParser(interpolation=None)
_metadata.read(ROOT / "metadata.txt", encoding="utf-8")
VERSION = _metadata["general"]["version"]
