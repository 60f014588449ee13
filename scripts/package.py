"""Builds the ZIP that QGIS installs."""

from __future__ import annotations

import configparser
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHIPPED = ("*.py", "metadata.txt", "LICENSE", "README.md", "CHANGELOG.md", "docs/*.md")
SHIPPED_FOLDERS = ("algorithms", "processing_provider", "ui", "resources")
KINDS = {".py", ".html", ".txt", ".svg", ".model3", ".gpkg", ".csv", ".safetensors", ".qm", ".md"}


def build(folder: Path) -> Path:
    metadata = configparser.ConfigParser(interpolation=None)
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    files = [file for pattern in SHIPPED for file in ROOT.glob(pattern)]
    files += [file for name in SHIPPED_FOLDERS for file in (ROOT / name).rglob("*") if file.suffix in KINDS]
    folder.mkdir(parents=True, exist_ok=True)
    archive = folder / f"spatial_gnn-{metadata['general']['version']}.zip"
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for file in sorted(files):
            zipped.write(file, Path("spatial_gnn", file.relative_to(ROOT)))
    return archive
