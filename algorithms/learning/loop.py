"""The one training loop."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from ..runtime.feedback import InputError, log, progress


@dataclass(frozen=True)
class Schedule:
    """`epochs` of `steps` batches each.

    With `cycle`, the learning rate climbs to `rate` and falls away again; otherwise it stays there. With
    `patience`, training stops after that many epochs with no better score, and the best epoch's weights are kept.
    `clip` limits the gradient's norm, and `decay` is the weight decay.
    """

    epochs: int
    steps: int
    rate: float
    cycle: bool = True
    patience: int | None = None
    clip: float | None = None
    decay: float = 0.01
    extra: int = 0
    """So many of the first epochs have one step more."""

    @classmethod
    def of(cls, total: int, epochs: int, rate: float, **settings: Any) -> Schedule:
        """Exactly `total` steps, shared among at most so many `epochs`."""
        steps, extra = divmod(total, min(epochs, total))
        return cls(min(epochs, total), steps, rate, extra=extra, **settings)

    @property
    def total(self) -> int:
        return self.epochs * self.steps + self.extra

    def steps_in(self, epoch: int) -> range:
        return range(*(count * self.steps + min(count, self.extra) for count in (epoch, epoch + 1)))

    def share_at(self, step: int) -> float:
        """The learning rate at a step, as a share of `rate`."""
        if not self.cycle:
            return 1.0
        done = (step + 0.5) / self.total
        return min(done / 0.1, (1 - done) / 0.9)


def train(
    network: torch.nn.Module,
    losses: Iterator[torch.Tensor],
    schedule: Schedule,
    *,
    score: Callable[[], float] | None = None,
    monitor: Callable[[], torch.Tensor] | None = None,
    optimiser: Callable[..., torch.optim.Optimizer] = partial(torch.optim.AdamW, fused=True),
    quiet: bool = False,
) -> np.ndarray:
    """Fit `network` to the losses of successive batches, and return each epoch's mean loss.

    `score`, lower being better, judges the epochs for early stopping in place of that mean. With `monitor`, such
    as the loss on one fixed batch, the curve is instead its value at the start and after each epoch.
    """
    parameters = [values for values in network.parameters() if values.requires_grad]
    stepper = optimiser(parameters, lr=schedule.rate, weight_decay=schedule.decay)
    rates = [group["lr"] for group in stepper.param_groups]
    curve = [float(monitor().detach())] if monitor else []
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
        for step in (steps := schedule.steps_in(epoch)):
            loss = next(losses)
            stepper.zero_grad()
            loss.backward()
            if schedule.clip:
                torch.nn.utils.clip_grad_norm_(parameters, schedule.clip)
            for group, rate in zip(stepper.param_groups, rates):
                group["lr"] = rate * schedule.share_at(step)
            stepper.step()
            total += loss.detach()
        curve.append(float(monitor().detach()) if monitor else total.item() / len(steps))
        if not math.isfinite(curve[-1]):
            raise InputError("Training diverged: the loss is no longer a number. Lower LEARNING_RATE.")
        progress((epoch + 1) / schedule.epochs)
        if not quiet and (epoch + 1) % min(max(schedule.epochs // 5, 1), 100) == 0:
            log.info(f"Step {steps.stop:,}: loss {curve[-1]:.4f}")
        if schedule.patience is not None:
            judge(epoch)
            if epoch - best_epoch >= schedule.patience:
                break
    if best_state is not None:
        network.load_state_dict(best_state)
    network.eval()
    return np.array(curve)
