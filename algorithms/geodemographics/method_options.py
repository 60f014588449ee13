"""The list of classification methods, and the settings that belong to single methods.

QGIS's own process imports this, so it stays outside `methods`, whose modules need the engine's libraries.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..runtime.options import Options, setting

METHODS = {
    "NAGAE": "nagae",
    "k-means": "plain",
    "Averaging": "averaging",
    "SFCM": "sfcm",
    "GraphSAGE": "graphsage",
    "GraphSAGE+CorrNet": "graphsage_corrnet",
    "GCN+CorrNet": "gcn_corrnet",
    "Node2Vec": "node2vec",
    "Attri2Vec": "attri2vec",
}
"""Each method's module in `methods`."""


def blank(kind: type, label: str, help: str, least: float, most: float) -> Any:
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
    rounds: int | None = blank(
        int,
        "Averaging: rounds of smoothing",
        "How many times each area is blended with its neighbours. More rounds give larger patches. Blank is 2.",
        1,
        100,
    )
    first_width: int = setting(60, "NAGAE: first layer's width", "The paper tried 60 and 167.", least=2, most=1024)
    width: int = setting(60, "NAGAE: embedding size", "The width of every later layer.", least=2, most=512)
    gat_layers: int = setting(2, "NAGAE: attention layers", "Each looks one neighbour further.", least=1, most=12)
    heads: int = setting(2, "NAGAE: attention heads", "The paper tried 2, 4 and 8.", least=1, most=16)
    dropout: float | None = blank(float, "NAGAE: attention dropout", "Blank follows the design.", 0, 0.9)
    last_layers: int | None = blank(int, "NAGAE: layers after attention", "Blank follows the design.", 1, 5)
    decoder_layers: int = setting(1, "NAGAE: decoder layers", "The paper tried 1 to 3.", least=1, most=4)
    batch_size: int | None = blank(int, "NAGAE: batch size", "Blank is 512 areas, or the paper's 1,024.", 16, 65536)
    epochs: int = setting(5000, "NAGAE: most epochs", "For the Paper schedule.", least=1, most=10**6)
    patience: int = setting(
        300, "NAGAE: patience", "The Paper schedule stops after so many epochs with no gain.", least=1
    )


@dataclass(frozen=True)
class RivalOptions(Options):
    components: int | None = blank(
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
