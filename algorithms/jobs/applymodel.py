"""The job behind `applymodel`, for a classification."""

from __future__ import annotations

from ..geodemographics.estimator import AreaClassifier
from ..graphs.options import Edges
from ..tables.data import Features, Result
from .classify import classification_result


def apply_classifier(
    features: Features, model: str, *, edges: Edges | None = None, device: str = "Auto", same_units: bool = False
) -> Result:
    """Classify a layer with a saved model, and give the outputs of the tool `applymodel`.

    Parameters
    ----------
    features : layer
        Areas with the model's variables, from `sg.layer`. A single area will do.
    model : str
        The path of the model file.
    edges : Edges, optional
        These areas' own links, if the model was trained on such links.
    device : {"Auto", "CPU", "GPU"}, default "Auto"
        Where the model's network runs.
    same_units : bool, default False
        Values that are many times larger or smaller than in training are refused, unless this is True.

    Returns
    -------
    Result
        The tables of `classify`. Among the `figures`, "OUT_OF_RANGE" counts the values outside the range of training,
        and "NEW_NEIGHBOURS" the areas whose neighbours aren't those that they had in training.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> import shapely, tempfile
    >>> squares, renters = [shapely.box(x, 0, x + 1, 1) for x in range(5)], [10, 12, 11, 60, 62]
    >>> classifier = sg.AreaClassifier(classes=2, method="k-means").fit(sg.layer(squares, numbers={"renters": renters}))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     classifier.save(path := f"{folder}/tenure.safetensors")
    ...     result = sg.apply_classifier(sg.layer(squares[:4], numbers={"renters": renters[:4]}), path)
    >>> result.tables["OUTPUT"].columns["class"].tolist()
    [1, 1, 1, 2]
    """
    classifier = AreaClassifier.load(model, device=device)
    return classification_result(classifier.classify(features, edges=edges, same_units=same_units))
