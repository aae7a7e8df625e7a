"""The DCGAN (Radford, Metz and Chintala, 2015) and the reader that inverts its generator."""

from itertools import pairwise
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from veilface.fusion.code import CODE_LENGTH

WIDTHS = (256, 128, 64, 32)  # at 4, 8, 16 and 32 pixels


class Generator(nn.Module):
    """A unit vector to a 64x64 RGB picture, 0 to 255."""

    def __init__(self) -> None:
        super().__init__()
        self.project = nn.Linear(CODE_LENGTH, WIDTHS[0] * 4 * 4)
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([*WIDTHS, 3]):
            layers += [
                nn.BatchNorm2d(inputs),
                nn.LeakyReLU(0.2),
                nn.ConvTranspose2d(inputs, outputs, 4, 2, 1),
            ]
        self.layers = nn.Sequential(*layers)

    def forward(self, latents: Tensor) -> Tensor:
        x = (
            self.project(latents * CODE_LENGTH**0.5)
            .reshape(-1, 4, 4, WIDTHS[0])
            .permute(0, 3, 1, 2)
        )
        return 127.5 * (1 + self.layers(x).float().tanh())


def _shrinking(widths: tuple[int, ...]) -> list[nn.Module]:
    steps = pairwise([3, *widths])
    return [
        layer
        for a, b in steps
        for layer in (nn.Conv2d(a, b, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True))
    ]


class Discriminator(nn.Module):
    """Scores overlapping patches of a picture: higher is more real."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(*_shrinking((32, 64, 128)), nn.Conv2d(128, 1, 4))

    def forward(self, pictures: Tensor) -> Tensor:
        return self.layers(pictures / 32 - 4)


class Reader(nn.Module):
    """A picture to the vector that drew it: a linear estimate, and a convolutional correction."""

    def __init__(self) -> None:
        super().__init__()
        self.linear = nn.Linear(3 * 32 * 32, CODE_LENGTH)
        self.correction = nn.Sequential(
            *_shrinking((24, 48, 64)), nn.Flatten(), nn.Linear(64 * 8 * 8, CODE_LENGTH)
        )

    def forward(self, pictures: Tensor) -> Tensor:
        x = pictures / 64 - 2
        return functional.normalize(
            self.linear(functional.avg_pool2d(x, 2).flatten(1)) + self.correction(x)
        )


class Dcgan(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.generator, self.discriminator, self.reader = Generator(), Discriminator(), Reader()


@torch.no_grad()
def save_preview(generator: nn.Module, file: Path, length: float = 1) -> None:
    """Draw the same 60 inputs, of this length, on one sheet."""
    latents = length * functional.normalize(
        torch.randn(60, CODE_LENGTH, generator=torch.Generator().manual_seed(0))
    )
    drawn = generator.cpu().eval()(latents).byte().unflatten(0, (6, 10))
    Image.fromarray(drawn.permute(0, 3, 1, 4, 2).flatten(2, 3).flatten(0, 1).numpy()).save(file)
