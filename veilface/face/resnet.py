"""The face embedder. Needs the `train` extra; a pack holds its export."""

from torch import Tensor, nn
from torch.nn import functional

from veilface.training.resnet import eight_blocks


class FaceResNet(nn.Module):
    """An aligned 150x150 RGB crop (0 to 255) to 128 numbers. The widths let it start from the teacher."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 32, 7, 2)
        self.blocks = eight_blocks(
            (32, 64, 128, 256), (32, 64, 64, 192, 128, 256, 256, 512), nn.Identity
        )
        self.head = nn.Linear(256 * 4 * 4, 128)

    def block_outputs(self, chips: Tensor) -> list[Tensor]:
        x, outputs = functional.max_pool2d(self.stem((chips - 115) / 256), 3, 2).relu_(), []
        for block in self.blocks:
            outputs.append(x := block(x))
        return outputs

    def forward(self, chips: Tensor) -> Tensor:
        return self.head(self.block_outputs(chips)[-1].flatten(1))
