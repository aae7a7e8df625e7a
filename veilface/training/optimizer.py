"""Muon for hidden layers and Adam for the rest. A CPU takes few steps; Muon makes more of each."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Sets the singular values to about 1. torch's Muon does it in bfloat16, slow on most CPUs."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-20)
    ridge = 1e-6 * torch.eye(len(matrix), device=matrix.device)
    values, vectors = torch.linalg.eigh(matrix @ matrix.T + ridge)
    return (vectors * values.clamp_min(1e-6).rsqrt()) @ vectors.T @ matrix


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum. `lr` is a step's size, relative to that of the layer's weights."""

    def __init__(self, weights: Iterable[Tensor], lr: float, momentum: float) -> None:
        super().__init__(weights, {"lr": lr, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            state = self.state[weight]
            if not state:
                state.update(average=torch.zeros_like(weight), size=weight.norm())
            state["average"].lerp_(weight.grad, 1 - group["momentum"])
            direction = weight.grad.lerp(state["average"], group["momentum"])
            update = _orthogonalise(direction.flatten(1)).reshape(weight.shape)
            weight -= update * (group["lr"] * state["size"] / (update.norm() + 1e-20))


def optimizers(
    network: nn.Module, muon_lr: float, adam_lr: float, momentum: float = 0.9
) -> list[torch.optim.Optimizer]:
    """Muon for the network's hidden weights, and Adam for its thin ones and its biases."""

    def is_hidden(weight: Tensor) -> bool:
        return weight.ndim > 1 and min(weight.shape[:2]) >= 16

    hidden = [weight for weight in network.parameters() if is_hidden(weight)]
    others = [weight for weight in network.parameters() if not is_hidden(weight)]
    return [
        Muon(hidden, muon_lr, momentum),
        torch.optim.Adam(others, adam_lr, betas=(momentum, 0.99)),
    ]
