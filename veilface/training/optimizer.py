"""Muon for hidden layers and Adam for the rest. On a CPU the steps are few, and Muon makes more of each."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Set the singular values to about 1, in float32: torch's own Muon uses bfloat16, which most CPUs lack."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-20)
    values, vectors = torch.linalg.eigh(
        matrix @ matrix.T + 1e-6 * torch.eye(len(matrix), device=matrix.device)
    )
    return (vectors * values.clamp_min(1e-6).rsqrt()) @ vectors.T @ matrix


class Muon(torch.optim.Optimizer):
    """Orthogonalised momentum. `lr` is the size of a step, relative to the size of the layer's weights."""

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
    def is_hidden(weight: Tensor) -> bool:
        return weight.ndim > 1 and min(weight.shape[:2]) >= 16

    weights = list(network.parameters())
    return [
        Muon(filter(is_hidden, weights), muon_lr, momentum),
        torch.optim.Adam([w for w in weights if not is_hidden(w)], adam_lr, betas=(momentum, 0.99)),
    ]
