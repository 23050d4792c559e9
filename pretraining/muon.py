"""Keller Jordan's Muon optimiser, in float32.

PyTorch's own works in bfloat16, which is twenty times slower on a processor without it.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

_MOMENTUM = 0.95
_ROUNDS, _LINEAR, _CUBIC, _QUINTIC = 5, 3.4445, -4.775, 2.0315
_ADAM_SIZE = 0.2  # the root mean square of Adam's updates, so that one rate serves both


def _evened(matrix: Tensor) -> Tensor:
    """The same directions, with every singular value brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return _evened(matrix.T).T
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ROUNDS):
        square = matrix @ matrix.T
        factor = square.addmm(square, square, beta=_CUBIC, alpha=_QUINTIC)
        matrix = matrix.addmm(factor, matrix, beta=_LINEAR)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(matrices, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weights in (each for each in group["params"] if each.grad is not None):
            mean = self.state[weights].setdefault("mean", torch.zeros_like(weights))
            ahead = weights.grad.lerp(mean.lerp_(weights.grad, 1 - _MOMENTUM), _MOMENTUM)
            size = group["lr"] * _ADAM_SIZE * max(weights.shape) ** 0.5
            weights.mul_(1 - group["lr"] * group["weight_decay"]).sub_(_evened(ahead), alpha=size)
