"""The settings of the geodemographic tools."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ..graphs.options import GraphOptions
from ..learning.options import Learning
from ..runtime.feedback import InputError
from ..runtime.options import Options, setting
from ..tables.options import ScalingOptions

METHODS = {
    "NAGAE": "nagae",
    "k-means": "plain",
    "SFCM": "sfcm",
    "GraphSAGE": "graphsage",
    "GraphSAGE+CorrNet": "graphsage_corrnet",
    "GCN+CorrNet": "gcn_corrnet",
    "Node2Vec": "node2vec",
    "Attri2Vec": "attri2vec",
}
"""Each method's module in `methods`."""


def _blank(kind: type, label: str, help: str, least: float, most: float) -> Any:
    return setting(None, label, help, kind=kind, least=least, most=most)


@dataclass(frozen=True)
class NagaeOptions(Options):
    design: str = setting(
        "d1",
        "NAGAE: design",
        "The paper's d1, or d2, which has a second last layer and attention dropout of 0.5.",
        choices=("d1", "d2"),
    )
    schedule: str = setting(
        "Short",
        "NAGAE: schedule",
        "Short takes seconds and holds on layers of any size. Paper is the published recipe, which takes minutes and "
        "can lose its spatial effect on layers much smaller than London.",
        choices=("Short", "Paper"),
    )
    first_width: int = setting(60, "NAGAE: first layer's width", "The paper tried 60 and 167.", least=2, most=1024)
    width: int = setting(60, "NAGAE: embedding size", "The width of every later layer.", least=2, most=512)
    gat_layers: int = setting(2, "NAGAE: attention layers", "Each looks one neighbour further.", least=1, most=12)
    heads: int = setting(2, "NAGAE: attention heads", "The paper tried 2, 4 and 8.", least=1, most=16)
    dropout: float | None = _blank(float, "NAGAE: attention dropout", "Blank follows the design.", 0, 0.9)
    last_layers: int | None = _blank(int, "NAGAE: layers after attention", "Blank follows the design.", 1, 4)
    decoder_layers: int = setting(1, "NAGAE: decoder layers", "The paper tried 1 to 3.", least=1, most=4)
    batch_size: int | None = _blank(int, "NAGAE: batch size", "Blank is 512 areas, or the paper's 1,024.", 16, 65536)
    epochs: int = setting(5000, "NAGAE: most epochs", "For the Paper schedule.", least=1, most=10**6)
    patience: int = setting(
        300, "NAGAE: patience", "The Paper schedule stops after so many epochs with no gain.", least=1
    )


@dataclass(frozen=True)
class RivalOptions(Options):
    components: int | None = _blank(
        int,
        "k-means, SFCM: principal components",
        "Clusters on this many; the paper used 60. Blank uses the variables.",
        1,
        10**4,
    )
    sfcm_form: str = setting(
        "geocmeans",
        "SFCM: form",
        "geocmeans adds the distance of the neighbours' mean, as in the paper. Carver blends memberships with the "
        "neighbours' at the end, and Mason-Jacobson at every step. Grekousis does so over a distance band, unless you "
        "choose another graph.",
        choices=("geocmeans", "Carver", "Mason-Jacobson", "Grekousis"),
    )
    fuzziness: float = setting(1.2, "SFCM: fuzziness (m)", "Near 1 is crisp.", least=1.01, most=10)
    alpha: float = setting(1.8, "SFCM: alpha", "In the geocmeans form, the weight of the neighbours' mean.", least=0)
    beta: float = setting(
        0.5, "SFCM: beta", "In the other forms, the neighbours' share of each membership.", least=0, most=1
    )
    aggregation: str = setting(
        "Mean", "GraphSAGE: aggregation", "How neighbours are combined.", choices=("Mean", "Pooling", "Attention")
    )
    walk_length: int = setting(
        5, "Random walks: length", "The areas in a walk, for GraphSAGE, Node2Vec and Attri2Vec.", least=2, most=100
    )
    walk_p: float = setting(1.0, "Random walks: p", "Above 1, a walk seldom turns back.", least=0.05, most=20)
    walk_q: float = setting(1.0, "Random walks: q", "Above 1, a walk stays close to home.", least=0.05, most=20)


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
    steps: int | None = _blank(int, "Training steps", "Blank is each method's own number.", 10, 10**7)
    learning_rate: float | None = _blank(float, "Learning rate", "Blank is each method's own.", 1e-6, 1)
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
    how: MethodOptions = MethodOptions()
    tiers: int = setting(
        1, "Tiers", "2 splits each class again (1a, 1b...) into class_2, and 3 again (1a1...).", least=1, most=3
    )
    subclasses: int = setting(3, "Subclasses in each class", "For each tier after the first.", least=2, most=9)
    memberships: bool = setting(False, "Write memberships", "Adds member_01...: how far each area is in each class.")


@dataclass(frozen=True)
class ChooseOptions(Options):
    fewest: int = setting(2, "Fewest classes", "The first number to try.", least=2, most=200, main=True)
    most: int = setting(12, "Most classes", "The last number to try.", least=2, most=200, main=True)
    how: MethodOptions = MethodOptions()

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
