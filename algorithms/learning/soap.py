"""SOAP (Vyas et al. 2024): Adam, run along the principal axes of each weight matrix's gradients.

On small, badly conditioned networks it reaches in thousands of steps a loss that takes AdamW hundreds of thousands.
"""

from __future__ import annotations

import torch
from torch import Tensor

REFRESH_STEPS = 20
MOMENTUM, VARIANCE, CURVATURE = 0.9, 0.98, 0.95


class _Stack:
    """Matrices of one shape, which are stepped together."""

    def __init__(self, places: list[int], example: Tensor) -> None:
        self.places = places
        self.mean = example.new_zeros(len(places), *example.shape)
        self.square = torch.zeros_like(self.mean)
        self.curvatures = [example.new_zeros(len(places), side, side) for side in example.shape]
        self.axes: list[Tensor] = []

    def direction(self, gradients: Tensor, step: int) -> Tensor:
        self.curvatures[0].baddbmm_(gradients, gradients.mT, beta=CURVATURE)
        self.curvatures[1].baddbmm_(gradients.mT, gradients, beta=CURVATURE)
        if step % REFRESH_STEPS == 1:
            # On the host, in double precision: Apple's GPUs have neither this routine nor doubles.
            self.axes = [
                torch.linalg.eigh(each.cpu().double().nan_to_num())[1].to(gradients) for each in self.curvatures
            ]
        left, right = self.axes
        self.mean.lerp_(gradients, 1 - MOMENTUM)
        turned = left.mT.bmm(gradients).bmm(right)
        steps = _adam(left.mT.bmm(self.mean).bmm(right), self.square, turned, step)
        return left.bmm(steps.clamp_(-1, 1)).bmm(right.mT)


def _adam(mean: Tensor, square: Tensor, gradients: Tensor, step: int) -> Tensor:
    square.lerp_(gradients * gradients, 1 - VARIANCE)
    return square.sqrt().add_(1e-9).reciprocal_().mul_(mean).mul_((1 - VARIANCE**step) ** 0.5 / (1 - MOMENTUM**step))


class Soap(torch.optim.Optimizer):
    """SOAP for the weight matrices. Vectors, such as biases, get plain Adam."""

    def __init__(self, parameters: list[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})
        self.parameters = parameters
        shapes: dict[torch.Size, list[int]] = {}
        for place, values in enumerate(parameters):
            if values.dim() == 2 and values.numel() > 1:
                shapes.setdefault(values.shape, []).append(place)
        self.stacks = [_Stack(places, parameters[places[0]]) for places in shapes.values()]
        self.rest = sorted(set(range(len(parameters))).difference(*shapes.values()))
        self.sizes = [parameters[place].numel() for place in self.rest]
        self.mean, self.square = parameters[0].new_zeros(2, sum(self.sizes))
        self.steps = 0

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate, decay = self.param_groups[0]["lr"], self.param_groups[0]["weight_decay"]
        gradients = [torch.zeros_like(values) if values.grad is None else values.grad for values in self.parameters]
        self.steps += 1
        directions: dict[int, Tensor] = {}
        for stack in self.stacks:
            stacked = torch.stack([gradients[place] for place in stack.places])
            directions.update(zip(stack.places, stack.direction(stacked, self.steps)))
        flat = torch.cat([gradients[place].view(-1) for place in self.rest])
        moves = _adam(self.mean.lerp_(flat, 1 - MOMENTUM), self.square, flat, self.steps)
        directions.update(zip(self.rest, moves.split(self.sizes)))
        torch._foreach_mul_(self.parameters, 1 - rate * decay)
        ordered = [directions[place].view_as(values) for place, values in enumerate(self.parameters)]
        torch._foreach_add_(self.parameters, ordered, alpha=-rate)
