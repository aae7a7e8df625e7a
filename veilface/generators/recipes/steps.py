"""The steps that the generators' recipes share."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.training.loop import Run


def principal(values: Tensor, count: int) -> Tensor:
    """The leading components of centred values, scaled to unit variance."""
    variances, axes = torch.linalg.eigh(values.T @ values / len(values))
    spread = variances.flip(0)[:count].clamp_min(1e-12).sqrt()
    return values @ axes.flip(1)[:, :count] / spread


def centred_thumbnails(faces: np.ndarray, run: Run) -> Tensor:
    """Each face at a quarter of its size, as one row, less the mean face."""
    thumbnails = functional.avg_pool2d(run.batch(faces), 4).flatten(1)
    return thumbnails - thumbnails.mean(0)


def real_batch(faces: np.ndarray, count: int, run: Run, rng: np.random.Generator) -> Tensor:
    """Faces drawn at random, about half of them mirrored."""
    pictures = []
    for number in rng.integers(len(faces), size=count):
        direction = rng.choice([1, -1])
        pictures.append(faces[number, :, ::direction])
    return run.batch(pictures)


def least_squares_game(
    discriminator: nn.Module, real: Tensor, drawn: Tensor, run: Run
) -> tuple[Tensor, Tensor]:
    """One round of a least-squares GAN.

    Returns:
        The discriminator's loss, whose gradients are already filled in, and the generator's,
        which the caller passes back to the generator alone.
    """
    with run.half_precision():
        drawn_scores = discriminator(drawn).float()
        real_scores = discriminator(real).float()
    judging = (1 - real_scores).square().mean() + drawn_scores.square().mean()
    judging.backward(inputs=list(discriminator.parameters()), retain_graph=True)
    fooling = (1 - drawn_scores).square().mean()
    return judging, fooling
