"""The settings of the geodemographic tools."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..graphs.options import GraphOptions
from ..learning.options import Learning
from ..runtime.feedback import InputError
from ..runtime.options import Options, setting
from ..tables.options import ScalingOptions
from .method_options import METHODS, NagaeOptions, RivalOptions, blank


@dataclass(frozen=True)
class MethodOptions(Options):
    """All that decides how areas are embedded and classed, apart from the number of classes."""

    method: str = setting(
        "NAGAE",
        "Method",
        "NAGAE is a graph attention autoencoder. k-means ignores the map. The others are the paper's spatial rivals.",
        choices=tuple(METHODS),
        main=True,
    )
    cohesion: float | None = setting(
        None,
        "Cohesion, from 0 to 1",
        "The share of neighbouring pairs that should be in the same class. Lower gives classes that are more alike "
        "inside; higher gives larger patches. Blank aims for the paper's 0.88, eased where that costs too much fit.",
        kind=float,
        least=0,
        most=1,
        main=True,
    )
    refine: bool | None = setting(
        None,
        "Refine the classes",
        "Improves the method's classes against both aims at once: alike inside, and of the cohesion wanted. Auto is "
        "on for NAGAE, and for any method if you set a cohesion. Off gives a method as it was published.",
        kind=bool,
    )
    graph: GraphOptions = GraphOptions()
    scaling: ScalingOptions = ScalingOptions()
    starts: int = setting(100, "k-means starts", "For the clustering step of every method.", least=1, most=10**5)
    steps: int | None = blank(int, "Training steps", "Blank is each method's own number.", 10, 10**7)
    learning_rate: float | None = blank(float, "Learning rate", "Blank is each method's own.", 1e-6, 1)
    nagae: NagaeOptions = NagaeOptions()
    rivals: RivalOptions = RivalOptions()
    learning: Learning = Learning()

    @property
    def graph_in_use(self) -> GraphOptions:
        banded = (self.method, self.rivals.sfcm_form, self.graph.graph) == ("SFCM", "Grekousis", "Auto")
        return replace(self.graph, graph="Distance") if banded else self.graph

    @property
    def refines(self) -> bool:
        return (self.method == "NAGAE" or self.cohesion is not None) if self.refine is None else self.refine


@dataclass(frozen=True)
class ClassifyOptions(Options):
    classes: int = setting(8, "Number of classes", "They count from 1, largest first.", least=2, most=200, main=True)
    fitting: MethodOptions = MethodOptions()
    tiers: int = setting(
        1, "Tiers", "2 splits each class again (1a, 1b...) into class_2, and 3 again (1a1...).", least=1, most=3
    )
    subclasses: int = setting(3, "Subclasses in each class", "For each tier after the first.", least=2, most=9)
    memberships: bool = setting(False, "Write memberships", "Adds member_01...: how far each area is in each class.")


@dataclass(frozen=True)
class ChooseOptions(Options):
    fewest: int = setting(2, "Fewest classes", "The first number to try.", least=2, most=200, main=True)
    most: int = setting(12, "Most classes", "The last number to try.", least=2, most=200, main=True)
    fitting: MethodOptions = MethodOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.most < self.fewest:
            raise InputError("MOST must be at least FEWEST.")


PAPER_SPACE = (
    "GRAPH=Auto,KNN;FIRST_WIDTH=60,167;GAT_LAYERS=2,4,6;HEADS=2,4,8;DROPOUT=0,0.25,0.5;LAST_LAYERS=1,2;"
    "DECODER_LAYERS=1,2,3;BATCH_SIZE=256,512,1024,2048"
)


@dataclass(frozen=True)
class SearchOptions(Options):
    search: str = setting(
        "Comparison",
        "Search",
        "Comparison runs every method once, as the paper did. Grid tries every combination of the settings below, "
        "and Random a number of them.",
        choices=("Comparison", "Grid", "Random"),
        main=True,
    )
    space: str = setting(
        "",
        "Settings to vary",
        "Any parameters of 'Classify areas', with their values: METHOD=NAGAE,SFCM;GRAPH=Queen,KNN;HEADS=2,4. Blank is "
        "the paper's design space for NAGAE.",
        main=True,
    )
    trials: int = setting(20, "Random trials", "For a Random search.", least=1, most=10**4)
    base: ClassifyOptions = ClassifyOptions()
    scheduler: str = setting(
        "",
        "Dask scheduler",
        "An address such as tcp://node1:8786, to run the trials on a cluster. It receives your data and can run code "
        "on this machine, so use only one that you trust. Blank uses this machine's cores.",
    )
