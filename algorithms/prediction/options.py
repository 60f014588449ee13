"""The settings of `spatiallag` and `predict`."""

from __future__ import annotations

from dataclasses import dataclass

from ..graphs.options import WeightOptions
from ..learning.options import Learning
from ..runtime.options import Options, setting

LINEAR_METHODS = ("OLS", "SLX")


@dataclass(frozen=True)
class ArchitectureOptions(Options):
    layers: int = setting(
        2,
        "Network: layers",
        "How many links away an area can see. With the other settings left blank, a network of one layer is linear, "
        "and is trained to the end on all rows.",
        least=1,
        most=8,
    )
    width: int | None = setting(
        None,
        "Network: width",
        "The number of values in each hidden layer. Blank is 64, but a lone layer then gives the prediction directly.",
        kind=int,
        least=2,
        most=1024,
    )
    activation: str = setting(
        "Auto",
        "Network: activation",
        "The function that follows each hidden layer. Auto is ReLU, or none for a network of one layer.",
        choices=("Auto", "ReLU", "ELU", "Tanh", "None"),
    )
    dropout: float | None = setting(
        None,
        "Network: dropout",
        "The share of values that are hidden at random in training. Blank is 0.2, or 0 for a network of one layer.",
        kind=float,
        least=0,
        most=0.9,
    )
    normalisation: str = setting(
        "Symmetric",
        "GCN: normalisation",
        "Symmetric is Kipf and Welling's; Row takes the mean. Both include the area itself.",
        choices=("Symmetric", "Row"),
    )
    epochs: int | None = setting(
        None,
        "Network: most epochs",
        "Each is one step on the whole layer. Blank is 200, or 600 for a network of one layer.",
        kind=int,
        least=10,
        most=10**6,
    )
    patience: int = setting(
        20, "Network: patience", "Training stops after so many epochs with no gain on blocks kept back.", least=1
    )
    learning_rate: float | None = setting(
        None,
        "Network: learning rate",
        "The size of a step. Blank is 0.01, or 0.05 for a network of one layer.",
        kind=float,
        least=1e-6,
        most=1,
    )


@dataclass(frozen=True)
class PredictOptions(Options):
    method: str = setting(
        "GraphSAGE",
        "Method",
        "OLS ignores neighbours, and SLX adds their means. The others are graph networks, which learn what SLX leaves "
        "unexplained.",
        choices=(*LINEAR_METHODS, "GCN", "GraphSAGE", "GAT", "GIN"),
        main=True,
    )
    links: WeightOptions = WeightOptions()
    task: str = setting(
        "Auto",
        "Task",
        "Auto predicts numbers by regression and text by classification.",
        choices=("Auto", "Regression", "Classification"),
    )
    lags_only: bool = setting(False, "SLX: lags only", "Leaves out the variables themselves.")
    folds: int = setting(
        5, "Cross-validation folds", "Each is a set of spatial blocks. 0 skips the scores.", least=0, most=50
    )
    hidden: bool = setting(False, "Write the last hidden layer", "Adds hidden_01..., which can be clustered or mapped.")
    network: ArchitectureOptions = ArchitectureOptions()
    learning: Learning = Learning()
