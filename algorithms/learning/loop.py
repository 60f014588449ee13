"""The one training loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch.optim.adamw import adamw

from ..runtime.feedback import InputError, log, progress


@dataclass(frozen=True)
class Schedule:
    """`epochs` of `steps` batches each.

    With `cycle`, the learning rate climbs to `rate` and falls away again; otherwise it stays there. With
    `patience`, training stops after that many epochs with no better score, and the best epoch's weights are kept.
    """

    epochs: int
    steps: int
    rate: float
    cycle: bool = True
    patience: int | None = None
    clip: float | None = None
    decay: float = 0.01

    def rate_at(self, step: int) -> float:
        if not self.cycle:
            return self.rate
        done = (step + 0.5) / (self.epochs * self.steps)
        return self.rate * min(done / 0.1, (1 - done) / 0.9)


class Optimiser(Protocol):
    def step(self, gradients: list[torch.Tensor], rate: float, decay: float) -> None: ...


class AdamW:
    """AdamW through torch's functional form: its optimiser classes take a second to import their compiler."""

    def __init__(self, parameters: list[torch.Tensor]) -> None:
        self.parameters = parameters
        self.moments = [[torch.zeros_like(values) for values in parameters] for _ in range(2)]
        self.counts = [values.new_zeros(()) for values in parameters]

    def step(self, gradients: list[torch.Tensor], rate: float, decay: float) -> None:
        adamw(
            self.parameters,
            [gradient.contiguous() for gradient in gradients],
            self.moments[0],
            self.moments[1],
            [],
            self.counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=decay,
            eps=1e-8,
            maximize=False,
        )


def train(
    network: torch.nn.Module,
    losses: Iterator[torch.Tensor],
    schedule: Schedule,
    *,
    score: Callable[[], float] | None = None,
    optimiser: Callable[[list[torch.Tensor]], Optimiser] = AdamW,
    quiet: bool = False,
) -> np.ndarray:
    """Fit `network` to the losses of successive batches, and return each epoch's mean loss.

    `score`, lower being better, judges the epochs for early stopping in place of that mean.
    """
    parameters: list[torch.Tensor] = [values for values in network.parameters() if values.requires_grad]
    stepper = optimiser(parameters)
    curve: list[float] = []
    best, best_epoch, best_state = math.inf, 0, None

    def judge(epoch: int) -> None:
        nonlocal best, best_epoch, best_state
        network.eval()
        with torch.no_grad():
            judged = score() if score else curve[-1]
        if judged < best:
            best, best_epoch = judged, epoch
            best_state = {name: values.clone() for name, values in network.state_dict().items()}

    if score and schedule.patience is not None:
        judge(0)  # the untrained network may be the best
    for epoch in range(schedule.epochs):
        network.train()
        total = parameters[0].new_zeros(())  # summed on the device, which is then waited for once an epoch
        for step in range(epoch * schedule.steps, (epoch + 1) * schedule.steps):
            loss = next(losses)
            gradients = list(torch.autograd.grad(loss, parameters, materialize_grads=True))
            with torch.no_grad():
                total += loss
                if schedule.clip:
                    norm = torch.cat([gradient.reshape(-1) for gradient in gradients]).norm()
                    gradients = list(torch._foreach_mul(gradients, (schedule.clip / (norm + 1e-6)).clamp(max=1)))
                stepper.step(gradients, schedule.rate_at(step), schedule.decay)
        curve.append(total.item() / schedule.steps)
        if not math.isfinite(curve[-1]):
            raise InputError("Training diverged: the loss is no longer a number. Lower LEARNING_RATE.")
        progress((epoch + 1) / schedule.epochs)
        if not quiet and (epoch + 1) % min(max(schedule.epochs // 5, 1), 100) == 0:
            log.info(f"Step {(epoch + 1) * schedule.steps:,}: loss {curve[-1]:.4f}")
        if schedule.patience is not None:
            judge(epoch)
            if epoch - best_epoch >= schedule.patience:
                break
    if best_state is not None:
        network.load_state_dict(best_state)
    network.eval()
    return np.array(curve)
