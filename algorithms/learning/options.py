"""The settings that every learning tool has, and those of `cluster`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..runtime.options import Options, documented, setting


@documented
@dataclass(frozen=True)
class Learning(Options):
    """The settings that every tool which learns has. The other records include them.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.ClassifyOptions.of(seed=7).fitting.learning == sg.Learning(seed=7)
    True
    """

    seed: int = setting(
        1, "Random seed", "The same seed and input give the same result on a CPU.", least=0, most=2**31 - 1
    )
    device: str = setting(
        "Auto",
        "Device",
        "Where networks run. Auto uses a GPU (CUDA, or Apple's MPS) if there is one and the work is large enough.",
        choices=("Auto", "CPU", "GPU"),
    )


@documented
@dataclass(frozen=True)
class ClusterOptions(Options):
    """The settings of `cluster`.

    Examples
    --------
    >>> from spatial_gnn import algorithms as sg
    >>> sg.ClusterOptions.of(method="Ward", classes=5, seed=2).learning.seed
    2
    """

    method: str = setting(
        "k-means",
        "Method",
        "The first four make the number of classes that you ask for. DBSCAN and HDBSCAN find dense groups, however "
        "many, and leave the rest unclassed.",
        choices=("k-means", "Fuzzy c-means", "Ward", "Bagged", "DBSCAN", "HDBSCAN"),
        main=True,
    )
    classes: int | None = setting(
        None,
        "Number of classes",
        "Blank takes the number from 2 to 12 with the best silhouette. DBSCAN and HDBSCAN ignore it.",
        kind=int,
        least=2,
        most=200,
        main=True,
    )
    scale: str = setting(
        "Auto",
        "Scaling",
        "Auto leaves embeddings (emb_01..., pool_01...) as they are, since their axes share a scale, and z-scores "
        "anything else.",
        choices=("Auto", "Z-scores", "None"),
    )
    fuzziness: float = setting(
        1.5,
        "Fuzzy c-means: fuzziness (m)",
        "The higher this is, the more the classes overlap. Near 1, it is like k-means.",
        least=1.01,
        most=10,
    )
    least_group: int | None = setting(
        None,
        "DBSCAN, HDBSCAN: smallest class",
        "The fewest features that make a dense group. If this is blank, it is 1% of the features, and at least 5.",
        kind=int,
        least=2,
    )
    reach: float | None = setting(
        None,
        "DBSCAN: reach (eps)",
        "How alike two features must be to join one group, as a distance between their scaled values. If this is "
        "blank, it is taken from the bend in the curve of distances from each feature to its nearest few.",
        kind=float,
        least=1e-12,
    )
    learning: Learning = Learning()


def scheduler_setting(work: str) -> Any:
    return setting(
        "",
        "Dask scheduler",
        f"An address such as tcp://node1:8786, to {work} on a cluster. It receives your data and can run code "
        "on this machine, so use only one that you trust. Blank uses this machine's cores.",
    )
