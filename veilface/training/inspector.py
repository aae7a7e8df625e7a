"""The small network that judges a capture, for faces and for irises."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.plumbing.quality import INSPECTED_PARTS
from veilface.training.unet import convolution

WIDTHS = (16, 24, 40, 56, 64)  # at strides 2, 4, 8, 16 and 32


class Inspector(nn.Module):
    """A square grey picture (0 to 255) to estimates from 0 to 1, and then to free numbers."""

    def __init__(self, size: int, estimates: int, free: int = 0) -> None:
        super().__init__()
        self.estimates = estimates
        stages = [
            nn.Sequential(convolution(a, b, 2), convolution(b, b)) for a, b in pairwise(WIDTHS)
        ]
        self.stages = nn.ModuleList([convolution(2, WIDTHS[0], 2), *stages])
        features = sum(WIDTHS[:-1]) + WIDTHS[-1] * (size // 32) ** 2
        self.head = nn.Sequential(
            nn.Linear(features, 96), nn.ReLU(), nn.Linear(96, estimates + free)
        )

    def logits(self, pictures: Tensor) -> Tensor:
        # The second channel shows fine detail alike in pictures of any contrast.
        detail = pictures - functional.avg_pool2d(pictures, 3, 1, 1, count_include_pad=False)
        detail = detail / (detail.abs().mean((2, 3), keepdim=True) + 0.3)
        x = torch.cat([pictures / 64 - 2, detail.clamp(-4, 4)], dim=1)
        means = []
        for stage in self.stages:
            x = stage(x)
            means.append(x.mean((2, 3)))
        return self.head(torch.cat([*means[:-1], x.flatten(1)], dim=1)).float()

    def forward(self, pictures: Tensor) -> Tensor:
        logits = self.logits(pictures)
        return torch.cat(
            [logits[:, : self.estimates].sigmoid(), logits[:, self.estimates :]], dim=1
        )


def kept_by_part(part: str | None, cosine: float = 1) -> np.ndarray:
    """What an inspector should say of a capture whose only fault leaves this much of its code."""
    return np.array([max(cosine, 0) if name == part else 1 for name in INSPECTED_PARTS], np.float32)
