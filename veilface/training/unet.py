"""The small U-Net behind the face locator and the iris segmenter."""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional

WIDTHS = (16, 24, 48, 64, 96)  # at strides 2, 4, 8, 16 and 32


def convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    """With batch normalisation and ReLU. A stride of 2 halves the size."""
    layer = nn.Conv2d(inputs, outputs, 2 + stride, stride, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="bilinear")


class UNet(nn.Module):
    """A grey picture to `outputs` maps, at 1/32 of its size doubled `levels` times.

    The picture runs from 0 to 255, and its sides are divisible by 32.
    """

    def __init__(self, outputs: int, levels: int) -> None:
        super().__init__()
        deeper = [
            nn.Sequential(convolution(a, b, 2), convolution(b, b)) for a, b in pairwise(WIDTHS)
        ]
        self.down = nn.ModuleList([convolution(1, WIDTHS[0], 2), *deeper])
        widths = WIDTHS[::-1][: levels + 1]
        self.narrow = nn.ModuleList(nn.Conv2d(a, b, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(convolution(width, width) for width in widths[1:])
        self.head = nn.Conv2d(widths[-1], outputs, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        x = pictures / 64 - 2
        skips = []
        for layer in self.down:
            x = layer(x)
            skips.append(x)
        for narrow, up, skip in zip(self.narrow, self.up, skips[-2::-1], strict=False):
            x = up(doubled(narrow(x)) + skip)
        return self.head(x)
