"""Chooses where a network runs, and seeds it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import numpy as np
import torch

from ..runtime.feedback import InputError, log

Outcome = TypeVar("Outcome")

GPU_WORTHWHILE = 5e10
"""Multiply-adds in a job below which a CPU has finished by the time that a GPU has started."""


def find_gpu() -> torch.device | None:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps") if torch.backends.mps.is_available() else None


def require_gpu() -> torch.device:
    if (gpu := find_gpu()) is None:
        raise InputError(
            f"DEVICE is GPU, but the engine's PyTorch ({torch.__version__}) finds no CUDA or Apple GPU. "
            "Choose CPU or Auto, or install the engine's GPU build."
        )
    return gpu


def run_on(choice: str, work: float, task: Callable[[torch.device], Outcome], *, seed: int = 0) -> Outcome:
    """Run `task` on the device that `choice` stands for, given about `work` multiply-adds to do.

    Under Auto, a GPU that runs out of memory hands the task to the CPU.
    """
    gpu = require_gpu() if choice == "GPU" else find_gpu() if choice == "Auto" and work > GPU_WORTHWHILE else None
    if gpu is not None:
        log.info(f"Running on the GPU ({gpu.type}).")
        try:
            torch.manual_seed(seed)
            return task(gpu)
        except RuntimeError as error:
            if "out of memory" not in str(error):
                raise
            if choice == "GPU":
                raise InputError("The GPU ran out of memory. Set DEVICE to CPU or Auto.") from error
            log.warning("The GPU ran out of memory, so the CPU takes over.")
    torch.manual_seed(seed)
    try:
        return task(torch.device("cpu"))
    except RuntimeError as error:
        if "allocate memory" in str(error) or "not enough memory" in str(error):
            raise MemoryError from error
        raise


def tensor(values: np.ndarray, device: torch.device) -> torch.Tensor:
    """An array on the device, as float32 or int64."""
    kind = np.float32 if values.dtype.kind == "f" else np.int64
    return torch.from_numpy(np.require(values, kind, ["C", "W"])).to(device)
