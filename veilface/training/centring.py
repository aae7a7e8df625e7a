"""Local centring as a layer, and the losses that even out false matches between groups."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.training.clusters import NEARNESS, cluster_means, whitened_axes


class CentringLayer(nn.Module):
    """Unit vectors, less the softmax-weighted mean of the centres near each, and then projected."""

    def __init__(self, inputs: int, centres: int, outputs: int) -> None:
        super().__init__()
        self.keys = nn.Parameter(torch.zeros(centres, inputs))
        self.centres = nn.Parameter(torch.zeros(centres, inputs))
        self.whitening = nn.Parameter(torch.eye(inputs, outputs))

    def remainder(self, vectors: Tensor) -> Tensor:
        weights = (NEARNESS * vectors @ self.keys.T).softmax(-1)
        return vectors - weights @ self.centres

    def forward(self, vectors: Tensor) -> Tensor:
        return functional.normalize(self.remainder(vectors) @ self.whitening, dim=-1)

    @torch.no_grad()
    def start_from(self, vectors: Tensor, weights: np.ndarray, rng: np.random.Generator) -> None:
        means = cluster_means(vectors.cpu().numpy(), len(self.centres), rng, weights)
        self.centres.copy_(torch.from_numpy(means))
        self.keys.copy_(functional.normalize(self.centres))
        remainders = self.remainder(vectors).cpu().numpy()
        axes = whitened_axes(remainders, weights, self.whitening.shape[1])
        self.whitening.copy_(torch.from_numpy(axes))


def soft_miss_rate(one: Tensor, other: Tensor, threshold: float) -> Tensor:
    """About the share of mated pairs of unit vectors that score under the threshold."""
    return torch.sigmoid((threshold - (one * other).sum(-1)) / 0.1).mean()


def soft_match_rate(scores: Tensor, threshold: float) -> Tensor:
    """About the share of each square of scores that passes. Its diagonal is mated, and left out."""
    is_non_mated = ~torch.eye(scores.shape[-1], dtype=torch.bool, device=scores.device)
    return torch.sigmoid((scores[..., is_non_mated] - threshold) / 0.05).mean(-1)
