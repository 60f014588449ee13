"""The settings of the geodemographic tools."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ..graphs.options import GraphOptions
from ..learning.options import Learning, scheduler_setting
from ..runtime.feedback import InputError
from ..runtime.options import Options, documented, setting
from ..tables.options import ScalingOptions
from .method_options import METHOD_SETTINGS, METHODS, NagaeOptions, RivalOptions, blank, settings_read


@dataclass(frozen=True)
class MethodOptions(Options):
    """All that decides how areas are embedded and classed, apart from the number of classes."""

    method: str = setting(
        "NAGAE",
        "Method",
        "NAGAE is a graph neural network that learns which neighbours are alike. k-means is the classic method, and "
        "ignores the map. Averaging is k-means on values that are first averaged with the neighbours'. The others are "
        "the spatial methods that De Sabbata and Liu (2023) compared NAGAE with. Their networks train here on the "
        "whole graph, and for less time than in the paper.",
        choices=tuple(METHODS),
        main=True,
    )
    cohesion: float | None = setting(
        None,
        "Cohesion, from 0 to 1",
        "The share of neighbouring pairs that should be in the same class. Leave it blank for as much cohesion as can "
        "be had for a tenth of k-means' fit. Choose about 0.6 to keep small pockets, such as single estates, and 0.88 "
        "for large patches like those of the NAGAE paper.",
        kind=float,
        least=0,
        most=1,
        main=True,
    )
    refine: bool | None = setting(
        None,
        "Refine the classes",
        "Refinement moves areas between the method's classes until they fit as well as they can at the cohesion "
        "wanted. Auto turns it on for NAGAE, and for any method if you set a cohesion. Off gives the method's own "
        "classes.",
        kind=bool,
    )
    graph: GraphOptions = GraphOptions()
    scaling: ScalingOptions = ScalingOptions()
    starts: int = setting(
        100,
        "k-means starts",
        "Every method ends with k-means, which is run from this many random starts to keep the best.",
        least=1,
        most=10**5,
    )
    steps: int | None = blank(
        int, "Training steps", "How long a network trains. Blank uses each method's own number.", 10, 10**7
    )
    learning_rate: float | None = blank(
        float, "Learning rate", "How large a network's training steps are. Blank uses each method's own rate.", 1e-6, 1
    )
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

    @property
    def description(self) -> str:
        design = f" (design {self.nagae.design_in_use})" if self.method == "NAGAE" else ""
        return f"{self.method}{design}{', refined' * self.refines}"

    def unused(self) -> set[str]:
        """The settings that this method takes no notice of, as its other settings stand."""
        names = set(METHOD_SETTINGS) - settings_read(self.method, self.nagae, self.rivals)
        names |= set() if self.refines else {"COHESION"}
        return names | (set() if self.graph_in_use.graph in ("Auto", "KNN") else {"NEIGHBOURS"})

    def warn_of_unused(self) -> None:
        """Warn of each setting that was changed, but that has no effect."""
        self.warn_if_set(self.unused(), f"the other settings of this run, which uses {self.description}")


@documented
@dataclass(frozen=True)
class ClassifyOptions(Options):
    """The settings of `classify`. Make them with `of`, from the tool's parameters in lower case.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.ClassifyOptions.of(classes=7, tiers=2, cohesion=0.8).fitting.cohesion
    0.8
    """

    classes: int = setting(
        8,
        "Number of classes",
        "Classes count from 1, and the largest comes first. 'Choose the number of classes' can suggest a number.",
        least=2,
        most=200,
        main=True,
    )
    fitting: MethodOptions = MethodOptions()
    tiers: int = setting(
        1,
        "Tiers",
        "With 2 tiers, each class is split into subclasses (1a, 1b...), in the field class_2. With 3, those are split "
        "again (1a1...). The splits go by the areas' own values, so small pockets show as subclasses.",
        least=1,
        most=3,
    )
    subclasses: int = setting(
        3, "Subclasses in each class", "How many parts each class is split into, in tiers 2 and 3.", least=2, most=9
    )
    population: str | None = setting(
        None,
        "Population field",
        "The number of people in each area. The profiles, names and class sizes are then weighted by people, while the "
        "classes stay the same. If it is blank, the tool uses a field called total_population or population, "
        "where there is one.",
        kind=str,
        is_field=True,
    )
    title: str = setting("", "Title of the report", "The heading of the report. Blank names the layer.")
    memberships: bool = setting(
        False,
        "Write memberships",
        "Adds the fields member_01...: how far each area belongs to each class, from 0 to 1.",
    )

    def warn_of_unused(self) -> None:
        """Warn of each setting that was changed, but that has no effect beside the others."""
        self.fitting.warn_of_unused()
        if self.tiers == 1:
            self.warn_if_set(["SUBCLASSES"], "only one tier (see TIERS)")


@documented
@dataclass(frozen=True)
class ChooseOptions(Options):
    """The settings of `choose_classes`. Make them with `of`, from the tool's parameters in lower case.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.ChooseOptions.of(fewest=4, most=10, method="k-means").most
    10
    """

    fewest: int = setting(2, "Fewest classes", "The smallest number of classes to try.", least=2, most=200, main=True)
    most: int = setting(12, "Most classes", "The largest number of classes to try.", least=2, most=200, main=True)
    fitting: MethodOptions = MethodOptions()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.most < self.fewest:
            raise InputError("MOST must be at least FEWEST.")


PAPER_SPACE = (
    "GRAPH=Auto,KNN;FIRST_WIDTH=60,167;GAT_LAYERS=2,4,6;HEADS=2,4,8;DROPOUT=0,0.25,0.5;LAST_LAYERS=1,2;"
    "DECODER_LAYERS=1,2,3;BATCH_SIZE=256,512,1024,2048"
)


@documented
@dataclass(frozen=True)
class SearchOptions(Options):
    """The settings of `search_designs`. Make them with `of`, from the tool's parameters in lower case.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.SearchOptions.of(search="Grid", space="COHESION=0.6,0.7,0.8", classes=6).base.classes
    6
    """

    search: str = setting(
        "Comparison",
        "Search",
        "Comparison runs every method once. Grid tries every combination of the settings below, "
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
    trials: int = setting(20, "Random trials", "How many combinations a Random search tries.", least=1, most=10**4)
    base: ClassifyOptions = ClassifyOptions()
    scheduler: str = scheduler_setting("run the trials")
