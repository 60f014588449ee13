"""The list of classification methods, and the settings that belong to single methods.

QGIS's own process imports this, so it stays outside `methods`, whose modules need the engine's libraries.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from ..runtime.feedback import InputError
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
class PublishedDesign:
    """The layers of the paper's NAGAE. The defaults are its design d1."""

    first_width: int = 60
    width: int = 60
    gat_layers: int = 2
    heads: int = 2
    dropout: float = 0.0
    last_layers: int = 1
    decoder_layers: int = 1


PUBLISHED = {"d1": PublishedDesign(), "d2": PublishedDesign(dropout=0.5, last_layers=2)}
PUBLISHED_ONLY = ("first_width", "gat_layers", "heads", "dropout", "last_layers", "decoder_layers")
"""The layer settings that the Likeness design doesn't have."""


@dataclass(frozen=True)
class NagaeOptions(Options):
    design: str = setting(
        "Auto",
        "NAGAE: design",
        "Likeness learns which neighbours resemble an area, and smooths across those only. d1 and d2 are the networks "
        "of De Sabbata and Liu (2023), which smooth across all neighbours much alike. Auto is Likeness, or d1 if you "
        "choose the Paper schedule or fill in a setting that only d1 and d2 have.",
        choices=("Auto", "Likeness", *PUBLISHED),
    )
    rounds: int | None = blank(
        int,
        "NAGAE, Averaging: rounds of smoothing",
        "How many times each area is blended with its neighbours. More rounds give larger patches. Blank is 10 for "
        "the Likeness design and 2 for Averaging.",
        1,
        100,
    )
    width: int | None = blank(
        int,
        "NAGAE: embedding size",
        "The number of emb_ fields. For Likeness, blank is half the number of variables, and at most 32. For d1 and "
        "d2 it is the width of every layer after the first, and blank is 60.",
        2,
        512,
    )
    batch_size: int | None = blank(
        int,
        "NAGAE: batch size",
        "The number of areas in a step of training. Blank is 384 for Likeness, 512 for the Short schedule of d1 and "
        "d2, and 1,024 for the Paper schedule.",
        16,
        65536,
    )
    schedule: str = setting(
        "Short",
        "NAGAE d1, d2: schedule",
        "Paper trains as the paper did, which takes minutes, and can lose its spatial effect on layers much smaller "
        "than London. Short departs from the paper: it starts from the principal components, takes 100 steps on "
        "batches of a fixed make-up, and measures distances between the decoder's outputs. Its classes are close to "
        "those of Averaging.",
        choices=("Short", "Paper"),
    )
    first_width: int | None = blank(
        int, "NAGAE d1, d2: first layer's width", "Blank is 60. The paper also tried 167.", 2, 1024
    )
    gat_layers: int | None = blank(
        int, "NAGAE d1, d2: attention layers", "Each layer looks one neighbour further. Blank is 2.", 1, 12
    )
    heads: int | None = blank(
        int,
        "NAGAE d1, d2: attention heads",
        "Each head weighs the neighbours in its own way. Blank is 2. The paper also tried 4 and 8.",
        1,
        16,
    )
    dropout: float | None = blank(
        float,
        "NAGAE d1, d2: attention dropout",
        "The share of links that are left out at random in training. Blank is 0 for d1 and 0.5 for d2.",
        0,
        0.9,
    )
    last_layers: int | None = blank(
        int, "NAGAE d1, d2: layers after attention", "Blank is 1 for d1 and 2 for d2.", 1, 5
    )
    decoder_layers: int | None = blank(
        int,
        "NAGAE d1, d2: decoder layers",
        "The decoder rebuilds the variables from the embedding. Blank is 1. The paper tried up to 3.",
        1,
        4,
    )
    epochs: int = setting(
        5000,
        "NAGAE d1, d2: most epochs",
        "The Paper schedule stops after this many passes over the layer.",
        least=1,
        most=10**6,
    )
    patience: int = setting(
        300,
        "NAGAE d1, d2: patience",
        "The Paper schedule stops early when this many epochs have brought no gain.",
        least=1,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.design, self.schedule) == ("Likeness", "Paper"):
            raise InputError("The Paper schedule trains the paper's designs. Set DESIGN to d1 or d2, or to Auto.")

    @property
    def design_in_use(self) -> str:
        if self.design != "Auto":
            return self.design
        published = self.schedule == "Paper" or any(getattr(self, name) is not None for name in PUBLISHED_ONLY)
        return "d1" if published else "Likeness"

    def published(self) -> PublishedDesign:
        """The layers of d1 or d2, as changed by the settings that aren't blank."""
        given = {name: getattr(self, name) for name in (*PUBLISHED_ONLY, "width")}
        return replace(PUBLISHED[self.design_in_use], **{name: v for name, v in given.items() if v is not None})


@dataclass(frozen=True)
class RivalOptions(Options):
    components: int | None = blank(
        int,
        "k-means, SFCM: principal components",
        "Finds the classes in this many principal components, in place of the variables. The paper used 60. Blank "
        "uses the variables.",
        1,
        10**4,
    )
    sfcm_form: str = setting(
        "geocmeans",
        "SFCM: form",
        "SFCM is spatial fuzzy c-means, which here starts from the classes of k-means. The form geocmeans, which the "
        "paper used, also measures how far the neighbours' mean is from each class. Carver blends an area's "
        "memberships with its neighbours' once at the end, and Mason-Jacobson at every step. Grekousis does so at "
        "every step over a distance band, unless you choose another graph.",
        choices=("geocmeans", "Carver", "Mason-Jacobson", "Grekousis"),
    )
    fuzziness: float = setting(
        1.2,
        "SFCM: fuzziness (m)",
        "Near 1, each area belongs wholly to one class. Higher values share it among several.",
        least=1.01,
        most=10,
    )
    alpha: float = setting(
        1.8,
        "SFCM: alpha",
        "In the geocmeans form, this is how much the neighbours' mean counts beside the area's own values.",
        least=0,
    )
    beta: float = setting(
        0.5,
        "SFCM: beta",
        "In the forms other than geocmeans, this is the share of each membership that comes from the neighbours.",
        least=0,
        most=1,
    )
    aggregation: str = setting(
        "Mean",
        "GraphSAGE: aggregation",
        "How an area's neighbours are combined: by their mean, by their largest values, or by learnt weights. Unlike "
        "the published method, this uses all the neighbours and a short schedule.",
        choices=("Mean", "Pooling", "Attention"),
    )
    walk_length: int = setting(
        5,
        "Random walks: length",
        "GraphSAGE, Node2Vec and Attri2Vec learn from random walks between neighbours. This is the number of areas in "
        "one walk.",
        least=2,
        most=100,
    )
    walk_p: float = setting(
        1.0,
        "Random walks: p",
        "Above 1, a walk seldom turns straight back. Below 1, it often does.",
        least=0.05,
        most=20,
    )
    walk_q: float = setting(
        1.0,
        "Random walks: q",
        "Above 1, a walk stays close to where it was. Below 1, it heads away.",
        least=0.05,
        most=20,
    )


METHOD_SETTINGS = (*NagaeOptions.settings(), *RivalOptions.settings(), "STEPS", "LEARNING_RATE")
"""The settings that only some methods read."""


def settings_read(method: str, nagae: NagaeOptions, rivals: RivalOptions) -> set[str]:
    """Those of `METHOD_SETTINGS` that have an effect on this method, as its other settings stand."""
    training, walks = {"STEPS", "LEARNING_RATE"}, {"WALK_LENGTH", "WALK_P", "WALK_Q"}
    if method == "NAGAE":
        shared = training | {"DESIGN", "WIDTH", "BATCH_SIZE"}
        if nagae.design_in_use == "Likeness":
            return shared | {"ROUNDS"}
        stopping = {"EPOCHS", "PATIENCE"} if nagae.schedule == "Paper" else set()
        return shared | stopping | {"SCHEDULE", *map(str.upper, PUBLISHED_ONLY)}
    return {
        "k-means": {"COMPONENTS"},
        "Averaging": {"ROUNDS"},
        "SFCM": {"COMPONENTS", "SFCM_FORM", "FUZZINESS", "ALPHA" if rivals.sfcm_form == "geocmeans" else "BETA"},
        "GraphSAGE": training | walks | {"AGGREGATION"},
        "GraphSAGE+CorrNet": training | walks | {"AGGREGATION"},
        "GCN+CorrNet": training,
        "Node2Vec": training | walks,
        "Attri2Vec": training | walks,
    }[method]
