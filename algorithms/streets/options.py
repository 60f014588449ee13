"""The settings of the tools that learn street form."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from ..learning.options import Learning, scheduler_setting
from ..runtime.feedback import InputError, listed
from ..runtime.options import Options, documented, setting
from .networkoptions import CentralityOptions, JoiningOptions, NetworkOptions, radius_setting

DESIGNS: dict[str, dict[str, Any]] = {
    "Tissue": {"DIMENSIONS": 6},
    "Paper": {"DIMENSIONS": 2},
    "Geometric": {"DIMENSIONS": 8, "CIRCUITY": True, "ANGLES": True},
}
"""What each design sets, where the user hasn't."""


def _width() -> Any:
    return setting(64, "Layer width", "How many values each of the network's layers holds.", least=4, most=1024)


def _dimensions(default: int | None) -> Any:
    help = "How many numbers describe each place. Blank takes 6 for Tissue, 2 for Paper and 8 for Geometric."
    return setting(default, "Embedding dimensions", help, kind=int, least=2, most=64)


@dataclass(frozen=True)
class EgoOptions(Options):
    radius: float = radius_setting()
    least_size: int = setting(
        8, "Paper: least junctions in an ego-graph", "A junction with a smaller ego-graph gets no embedding.", least=2
    )


@dataclass(frozen=True)
class GineOptions(Options):
    """The inputs and layers of the designs Paper and Geometric."""

    fewest_streets: int = setting(
        1, "Paper: street count scaled to 0", "Junctions with fewer streets than this look the same.", least=0
    )
    most_streets: int = setting(
        4, "Paper: street count scaled to 1", "Junctions with more streets than this look the same.", least=1
    )
    shortest: float = setting(
        50.0, "Paper: length scaled to 0, in metres", "Segments shorter than this look the same.", least=0
    )
    longest: float = setting(
        500.0, "Paper: length scaled to 1, in metres", "Segments longer than this look the same.", least=1
    )
    circuity: bool = setting(
        False, "Paper: learn from circuity", "Tells the model how much each segment winds. Geometric always does."
    )
    angles: bool = setting(
        False,
        "Paper: learn from junction angles",
        "Tells the model each junction's sharpest angle, and how square it is. Geometric always does.",
    )
    gine_layers: int = setting(
        2, "Paper: GINE layers", "Each layer lets a junction see one segment further.", least=1, most=8
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.most_streets <= self.fewest_streets or self.longest <= self.shortest:
            raise InputError("MOST_STREETS must be above FEWEST_STREETS, and LONGEST above SHORTEST.")


@dataclass(frozen=True)
class EncoderOptions(GineOptions):
    width: int = _width()
    dimensions: int = _dimensions(2)


@dataclass(frozen=True)
class EgoDesign(Options):
    """What a Paper or Geometric model must remember, to treat a new city as it treated those that it learnt from."""

    network: NetworkOptions = NetworkOptions()
    ego: EgoOptions = EgoOptions()
    encoder: EncoderOptions = EncoderOptions()


@dataclass(frozen=True)
class TissueDesign(Options):
    """Likewise for a Tissue model."""

    network: NetworkOptions = NetworkOptions()
    radius: float = radius_setting()
    width: int = _width()
    dimensions: int = _dimensions(6)


PAPER_SETTINGS = (*GineOptions.settings(), "LEAST_SIZE", "SAMPLE_SHARE")
"""The settings that Tissue has no use for."""


def implied_design(given: Collection[str]) -> str:
    """The design of a call that names none, from the parameters that it does name. Before Tissue, all were Paper."""
    return "Paper" if any(name in given for name in PAPER_SETTINGS) else "Tissue"


@documented
@dataclass(frozen=True)
class TrainOptions(Options):
    """The settings of `train_streets` and of `StreetEncoder`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.TrainOptions.of(classes=5).design
    'Tissue'
    >>> sg.TrainOptions.of(gine_layers=3).design  # a setting that only Paper has
    'Paper'
    """

    design: str = setting(
        "Tissue",
        "Design",
        "Tissue describes the fabric of blocks, junctions and streets around every place, and can use buildings and "
        "places too. Paper is the autoencoder of De Sabbata et al. (2023), with the departures that this tool's help "
        "names. Geometric is Paper with 8 dimensions, circuity and junction angles.",
        choices=tuple(DESIGNS),
        main=True,
    )
    classes: int = setting(
        8,
        "Number of classes",
        "How many types of street form the model sorts places into. Tissue splits each into up to three subclasses.",
        least=2,
        most=64,
        main=True,
    )
    network: NetworkOptions = NetworkOptions()
    joining: JoiningOptions = JoiningOptions()
    width: int = _width()
    dimensions: int | None = _dimensions(None)
    steps: int | None = setting(
        None,
        "Training steps",
        "Blank takes 300 for Tissue, or 20 for each layer if that is more. For Paper and Geometric it takes one for "
        "every 12 ego-graphs, and at least 550.",
        kind=int,
        least=20,
        most=10**7,
    )
    learning: Learning = Learning()
    ego: EgoOptions = EgoOptions()
    gine: GineOptions = GineOptions()
    sample_share: float | None = setting(
        None,
        "Paper: share of junctions to learn from",
        "From 0 to 1; the paper used 0.01 of 137 cities. Blank takes them all, up to 60,000 ego-graphs. Either way, "
        "each layer counts equally in training.",
        kind=float,
        least=0.0001,
        most=1,
    )

    @classmethod
    def of(cls, **settings: Any) -> Any:
        """A record from any of its settings. One that only Paper has, with no `design`, chooses Paper."""
        names = [name.upper() for name in settings]
        return super().of(**settings, **({} if "DESIGN" in names else {"design": implied_design(names)}))

    def stored(self, record: type[Options]) -> Any:
        """The part of the settings that a model keeps, with the blanks filled in by the design."""
        values, defaults = self.flat(), TrainOptions().flat()
        changed = {name: value for name, value in values.items() if value != defaults[name]}
        if self.design == "Tissue" and (unused := [name for name in PAPER_SETTINGS if name in changed]):
            raise InputError(
                f"The design Tissue has no use for {listed(unused)}. Set DESIGN to Paper or Geometric, or leave "
                "those settings at their defaults."
            )
        return record.from_flat(DESIGNS[self.design] | changed)


@documented
@dataclass(frozen=True)
class EmbedOptions(Options):
    """The settings of `embed_streets`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.EmbedOptions.of(bundled="Paper", classes=5).classes
    5
    """

    bundled: str = setting(
        "Tissue",
        "Bundled model",
        "Tissue sorts every street into named kinds of urban fabric, such as grids and old towns. Paper has 2 "
        "dimensions, from street counts and lengths. Geometric has 8, and also knows how streets wind and at what "
        "angles they meet. A MODEL of your own takes the place of these.",
        choices=tuple(DESIGNS),
        main=True,
    )
    classes: int | None = setting(
        None,
        "Number of classes (blank: the model's own)",
        "The model's own classes mean the same in every city. Give a number to fit that many new classes to this "
        "layer, which shows more of the variety within one city.",
        kind=int,
        least=2,
        most=64,
        main=True,
    )
    metrics: bool = setting(
        False,
        "Add the classic measures",
        "Writes the measures of 'Street metrics' on the junctions. The report then shows how each dimension of the "
        "embedding is correlated with them.",
        main=True,
    )
    paths: CentralityOptions = CentralityOptions()
    joining: JoiningOptions = JoiningOptions()
    learning: Learning = Learning()
    scheduler: str = scheduler_setting("embed a large layer's tiles")
