"""The settings of the street tools."""

from __future__ import annotations

from dataclasses import dataclass

from ..learning.options import Learning
from ..runtime.feedback import InputError
from ..runtime.options import Options, setting
from .networkoptions import CentralityOptions, JoiningOptions, NetworkOptions, radius_setting


@dataclass(frozen=True)
class EgoOptions(Options):
    radius: float = radius_setting()
    least_size: int = setting(
        8, "Least junctions in an ego-graph", "A junction with a smaller ego-graph gets no embedding.", least=2
    )


@dataclass(frozen=True)
class EncoderOptions(Options):
    fewest_streets: int = setting(1, "Street count scaled to 0", "Junctions with fewer look the same.", least=0)
    most_streets: int = setting(4, "Street count scaled to 1", "Junctions with more look the same.", least=1)
    shortest: float = setting(50.0, "Length scaled to 0, in metres", "Shorter segments look the same.", least=0)
    longest: float = setting(500.0, "Length scaled to 1, in metres", "Longer segments look the same.", least=1)
    circuity: bool = setting(False, "Learn from circuity", "Tells the model how much each segment winds.")
    angles: bool = setting(
        False, "Learn from junction angles", "Tells the model each junction's sharpest angle, and how square it is."
    )
    gine_layers: int = setting(2, "GINE layers", "How many segments away a junction can see.", least=1, most=8)
    width: int = setting(64, "Layer width", "The values that each layer holds for a junction.", least=4, most=1024)
    dimensions: int = setting(2, "Embedding dimensions", "The values written for each junction.", least=2, most=64)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.most_streets <= self.fewest_streets or self.longest <= self.shortest:
            raise InputError("MOST_STREETS must be above FEWEST_STREETS, and LONGEST above SHORTEST.")


@dataclass(frozen=True)
class StreetDesign(Options):
    """All that a street model must remember to treat a new city as it treated those that it learnt from."""

    network: NetworkOptions = NetworkOptions()
    ego: EgoOptions = EgoOptions()
    encoder: EncoderOptions = EncoderOptions()


@dataclass(frozen=True)
class TrainOptions(Options):
    classes: int = setting(
        8,
        "Number of classes",
        "The types of street form that the model sorts places into.",
        least=2,
        most=64,
        main=True,
    )
    design: StreetDesign = StreetDesign()
    joining: JoiningOptions = JoiningOptions()
    sample_share: float | None = setting(
        None,
        "Share of junctions to learn from",
        "From 0 to 1; the paper used 0.01 of 137 cities. Blank takes them all, up to 60,000 ego-graphs. Either way, "
        "each layer counts equally in training.",
        kind=float,
        least=0.0001,
        most=1,
    )
    steps: int | None = setting(
        None,
        "Training steps",
        "Blank takes one for every 12 ego-graphs, and at least 550. More steps lower the loss a little.",
        kind=int,
        least=20,
        most=10**7,
    )
    learning: Learning = Learning()


@dataclass(frozen=True)
class EmbedOptions(Options):
    bundled: str = setting(
        "Paper",
        "Bundled model",
        "Paper has 2 dimensions, from street counts and lengths. Geometric has 8, and also knows how streets wind and "
        "at what angles they meet. A MODEL of your own takes its place.",
        choices=("Paper", "Geometric"),
        main=True,
    )
    classes: int | None = setting(
        None,
        "Number of classes (blank: the model's own)",
        "The model's own classes mean the same in every city. A number fits that many new classes to this layer.",
        kind=int,
        least=2,
        most=64,
        main=True,
    )
    metrics: bool = setting(
        False,
        "Add the classic measures",
        "Writes the measures of 'Street metrics' on the junctions, and correlates them with the embeddings in the "
        "report.",
        main=True,
    )
    paths: CentralityOptions = CentralityOptions()
    joining: JoiningOptions = JoiningOptions()
    learning: Learning = Learning()
