"""The iris embedder. Needs the `train` extra; a pack holds its export."""

from torch import Tensor, nn

from veilface.training.resnet import eight_blocks


class IrisResNet(nn.Module):
    """A 32x128 strip of iris texture to 64 numbers."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(1, 24, (4, 8), (2, 4), (1, 2)), nn.BatchNorm2d(24), nn.ReLU()
        )
        self.blocks = eight_blocks(
            (24, 40, 64, 128), (16, 16, 40, 40, 64, 64, 128, 128), nn.BatchNorm2d
        )
        self.head = nn.Sequential(nn.Linear(128 * 2 * 4, 64), nn.BatchNorm1d(64, affine=False))

    def forward(self, strips: Tensor) -> Tensor:
        return self.head(self.blocks(self.stem(strips)).flatten(1))
