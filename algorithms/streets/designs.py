"""The designs of street model: how each is fitted and read, and the bundled model of each."""

from __future__ import annotations

from pathlib import Path

import torch

from ..learning.modelfile import ModelFile, reading
from ..runtime.about import ROOT
from .egofitting import fit_ego_model
from .egomodel import EgoModel
from .model import StreetModel
from .options import DESIGNS
from .tissue.fitting import fit_tissue_model
from .tissue.model import TissueModel

FIT = {"Tissue": fit_tissue_model, "Paper": fit_ego_model, "Geometric": fit_ego_model}
FAMILIES: dict[str, type[StreetModel]] = {TissueModel.family: TissueModel, EgoModel.family: EgoModel}
BUNDLED = {
    "Tissue": ROOT / "resources" / "streets_tissue.safetensors",
    "Paper": ROOT / "resources" / "streets.safetensors",
    "Geometric": ROOT / "resources" / "streets_geometric.safetensors",
}


def load_model(path: str | Path) -> StreetModel:
    """The street model in a file, or the bundled one that `path` names."""
    file = ModelFile.load(BUNDLED.get(str(path), path), "streets")
    with reading():
        family = FAMILIES[file.facts["family"]]
        model = family(**family.parts_of(file))
    model.encoder(torch.device("cpu"))  # refuses weights that don't fit the design
    return model


def design_name(model: StreetModel) -> str:
    """The design whose settings are nearest to a model's."""
    if isinstance(model, TissueModel):
        return "Tissue"
    return "Geometric" if DESIGNS["Geometric"].items() <= model.design.flat().items() else "Paper"
