"""The settings of `predict`."""

from __future__ import annotations

from dataclasses import dataclass

from ..graphs.options import WeightOptions
from ..learning.options import Learning
from ..runtime.options import Options, documented, setting

LINEAR_METHODS = ("OLS", "SLX")
GRAPH_NETWORKS = ("GCN", "GraphSAGE", "GAT", "GIN")
KNOWN_VALUE_METHODS = ("Auto", "Kriging", "Boosting", "Attention")
"""These look at the known targets nearby, so their models hold those targets."""
PRIVACY_NOTE = (
    "This model holds the target, the variables and the exact location of every known feature, since it predicts from "
    "them. Share the file only with those who may see that data."
)


@dataclass(frozen=True)
class ArchitectureOptions(Options):
    layers: int = setting(
        2,
        "Network: layers",
        "For GCN, GraphSAGE, GAT and GIN, this is how many links away a feature can see. With the other settings left "
        "blank, one such layer is linear, and is trained to the end on all rows. For Attention, it is the number of "
        "layers that read a feature's own variables.",
        least=1,
        most=8,
    )
    width: int | None = setting(
        None,
        "Network: width",
        "The number of values in each hidden layer. Blank is 64, but a lone graph layer then gives the prediction "
        "directly.",
        kind=int,
        least=2,
        most=1024,
    )
    activation: str = setting(
        "Auto",
        "Network: activation",
        "The function that follows each hidden layer. Auto is ReLU, or none for a lone graph layer.",
        choices=("Auto", "ReLU", "ELU", "Tanh", "None"),
    )
    dropout: float | None = setting(
        None,
        "Network: dropout",
        "The share of values that are hidden at random in training. Blank is 0.2, or 0 for a lone graph layer.",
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
        "An epoch is one pass over the known features. Blank is 100, or 600 for a lone graph layer. For Attention "
        "it is 4, with more on a small layer and fewer on a very large one.",
        kind=int,
        least=1,
        most=10**6,
    )
    patience: int | None = setting(
        None,
        "Network: patience",
        "Training stops after so many epochs with no gain on features that are kept back. Blank trains to the end, "
        "and a network of several graph layers then keeps the weights that did best on those features.",
        kind=int,
        least=1,
    )
    learning_rate: float | None = setting(
        None,
        "Network: learning rate",
        "The size of a step. Blank is 0.02, or 0.05 for a lone graph layer. For Attention it is 0.01, or less on a "
        "small layer.",
        kind=float,
        least=1e-6,
        most=1,
    )


@dataclass(frozen=True)
class TargetOptions(Options):
    task: str = setting(
        "Auto",
        "Task",
        "Regression predicts a number, and classification a class. Auto classifies text, and whole numbers in a field "
        "with a name such as class or zone.",
        choices=("Auto", "Regression", "Classification"),
    )
    target_range: str = setting(
        "Auto",
        "Range of the target",
        "Predictions are kept within this range. Auto takes the narrowest one that holds all the known values.",
        choices=("Auto", "0 to 1", "0 to 100", "Positive", "Any"),
    )
    target_transform: str = setting(
        "Auto",
        "Transform of the target",
        "A skewed target, such as a price, is learnt better as its square root or its logarithm. Results always come "
        "back in the target's own units. Auto chooses by skewness, but leaves the target alone for OLS, SLX, GCN, "
        "GraphSAGE, GAT and GIN.",
        choices=("Auto", "None", "Square root", "Log"),
    )


@dataclass(frozen=True)
class VariableOptions(Options):
    categories: str = setting(
        "",
        "Variables that are categories",
        "Names or patterns, such as landuse;zone_*. Text fields are categories already, and so are whole numbers in "
        "a field with a name such as class, zone or zipcode.",
    )
    quantities: str = setting(
        "", "Variables that are quantities", "Names or patterns of fields that would otherwise be taken for categories."
    )
    same_units: bool = setting(
        False,
        "The second layer has the same units",
        "A layer to predict on is refused if its values are many times larger or smaller than the input's, unless "
        "you turn this on.",
    )
    check_leaks: bool = setting(
        True,
        "Refuse variables that give the target away",
        "Such a variable is the target in another form, so it makes the score perfect and fills no real gap. Turn "
        "this off only if it really is known where the target isn't.",
    )


@documented
@dataclass(frozen=True)
class PredictOptions(Options):
    """The settings of `predict` and of `SpatialPredictor`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.PredictOptions.of(method="Kriging", coverage=80).coverage
    80
    """

    method: str = setting(
        "Auto",
        "Method",
        "Auto blends SLX, Kriging, Boosting and Attention, each by how well it predicts features that it hasn't seen. "
        "Kriging, Boosting and Attention (a graph network) use the known values nearby. The others use the variables "
        "alone: OLS is ordinary regression, SLX adds the neighbours' mean of each variable, and GCN, GraphSAGE, GAT "
        "and GIN are graph networks that learn what SLX leaves unexplained.",
        choices=(*KNOWN_VALUE_METHODS, *LINEAR_METHODS, *GRAPH_NETWORKS),
        main=True,
    )
    target: TargetOptions = TargetOptions()
    variables: VariableOptions = VariableOptions()
    coverage: float = setting(
        90.0,
        "Coverage of the intervals, in per cent",
        "How often the true value should lie between the fields lower and upper.",
        least=50,
        most=99.9,
    )
    folds: int = setting(
        5,
        "Cross-validation folds",
        "The known features are dealt into this many sets, and each set is predicted by a model fitted to the others. "
        "The score for new regions uses at most 3. With 0, there are no scores.",
        least=0,
        most=50,
    )
    links: WeightOptions = WeightOptions()
    lags_only: bool = setting(False, "SLX: lags only", "Leaves out the variables themselves, if the method is SLX.")
    hidden: bool = setting(
        False, "Write the last hidden layer", "Adds a network's hidden_01 and so on, which can be clustered or mapped."
    )
    network: ArchitectureOptions = ArchitectureOptions()
    learning: Learning = Learning()

    def warn_of_unused(self) -> None:
        """Warn of settings that were given, but that the method doesn't read."""
        unused = ["LAGS_ONLY"] * (self.method != "SLX") + ["NORMALISATION"] * (self.method != "GCN")
        if self.method not in ("Auto", "Attention", *GRAPH_NETWORKS):
            unused += ["HIDDEN", *ArchitectureOptions.settings()]
        self.warn_if_set(unused, self.method)
