"""Chooses where a network runs, and seeds it."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch

from ..runtime.feedback import InputError, log

Outcome = TypeVar("Outcome")

GPU_WORTHWHILE = 5e10
"""Multiply-adds in a job below which a CPU has finished by the time that a GPU has started."""

_one_thread = threading.RLock()
"""Held while a GPU is in use, since Apple's aborts the process when two threads call it."""


def _reported_gpu() -> torch.device | None:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps") if torch.backends.mps.is_available() else None


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


@functools.cache
def _problem_with(gpu: torch.device) -> str:
    """Why a small calculation fails there, as it does on a card too old for this PyTorch, or on an old one's MPS."""
    try:
        with _one_thread:
            ones, rows = torch.ones(2, 2, device=gpu), torch.zeros(1, 2, dtype=torch.int64, device=gpu)
            summed = torch.nn.functional.embedding_bag(rows, ones @ ones, mode="sum")
            total = summed.index_add(0, rows[0, :0], ones[:0]).sum().item()
    except Exception as error:  # a driver's failure can be of any kind
        return _first_line(error)
    return "" if total == 8 else "a small calculation gave the wrong answer"


def gpu_problem() -> str:
    """A sentence on why the GPU that PyTorch reports can't be used. It is empty if that works, or there is none."""
    gpu = _reported_gpu()
    problem = "" if gpu is None else _problem_with(gpu)
    return problem and f"The engine's PyTorch ({torch.__version__}) can't use this computer's GPU: {problem}."


def find_gpu() -> torch.device | None:
    """The GPU, if there is one and a small calculation has run on it."""
    return None if gpu_problem() else _reported_gpu()


def require_gpu() -> torch.device:
    if (gpu := find_gpu()) is not None:
        return gpu
    if problem := gpu_problem():
        raise InputError(f"{problem} Set DEVICE to CPU or Auto.")
    raise InputError(
        f"DEVICE is GPU, but the engine's PyTorch ({torch.__version__}) finds no CUDA or Apple GPU. "
        "Choose CPU or Auto, or install the engine's GPU build."
    )


def _chosen_gpu(choice: str, work: float) -> torch.device | None:
    if choice == "GPU":
        return require_gpu()
    if choice == "CPU" or work <= GPU_WORTHWHILE:
        return None
    if problem := gpu_problem():
        log.warning(f"{problem} The CPU is used.")
    return find_gpu()


def run_on(choice: str, work: float, task: Callable[[torch.device], Outcome], *, seed: int = 0) -> Outcome:
    """Run `task` on the device that `choice` stands for, given about `work` multiply-adds to do.

    Under Auto, a GPU that fails or runs out of memory hands the task to the CPU. The task must touch its device only
    from the thread that calls it.
    """
    if (gpu := _chosen_gpu(choice, work)) is not None:
        log.info(f"Running on the GPU ({gpu.type}).")
        try:
            with _one_thread:
                torch.manual_seed(seed)
                return task(gpu)
        except RuntimeError as error:
            failure = "ran out of memory" if "out of memory" in str(error) else f"failed ({_first_line(error)})"
            if choice == "GPU":
                raise InputError(f"The GPU {failure}. Set DEVICE to CPU or Auto.") from error
            log.warning(f"The GPU {failure}, so the CPU takes over.")
    torch.manual_seed(seed)
    try:
        return task(torch.device("cpu"))
    except RuntimeError as error:
        if "allocate memory" in str(error) or "not enough memory" in str(error):
            raise MemoryError from error
        raise


@contextmanager
def cpu_threads(count: int) -> Iterator[None]:
    """Keep PyTorch to so many threads, when other work needs the rest of the cores."""
    usual = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(usual)


def tensor(values: np.ndarray, device: torch.device) -> torch.Tensor:
    """An array on the device, as float32 or int64."""
    kind = np.float32 if values.dtype.kind == "f" else np.int64
    return torch.from_numpy(np.require(values, kind, ["C", "W"])).to(device)
