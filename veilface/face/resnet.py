"""The face embedder. Needs the `train` extra; a pack holds its export."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.training.centring import CentringLayer
from veilface.training.resnet import eight_blocks


class FaceResNet(nn.Module):
    """A 150x150 RGB crop (0 to 255) to 128 numbers. Its widths let it start from the teacher."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 32, 7, 2)
        self.blocks = eight_blocks(
            (32, 64, 128, 256), (32, 64, 64, 192, 128, 256, 256, 512), nn.Identity
        )
        self.head = nn.Linear(256 * 4 * 4, 128)

    def block_outputs(self, chips: Tensor) -> list[Tensor]:
        x = functional.max_pool2d(self.stem((chips - 115) / 256), 3, 2).relu_()
        outputs = []
        for block in self.blocks:
            x = block(x)
            outputs.append(x)
        return outputs

    def forward(self, chips: Tensor) -> Tensor:
        return self.head(self.block_outputs(chips)[-1].flatten(1))


class TunedFaceResNet(nn.Module):
    """The ResNet-18, and a head that takes out what a face shares with the faces around it."""

    def __init__(self) -> None:
        super().__init__()
        self.resnet = FaceResNet()
        self.mean = nn.Buffer(torch.zeros(self.resnet.head.out_features))
        self.centring = CentringLayer(self.resnet.head.out_features, centres=64, outputs=50)

    def normalised(self, embeddings: Tensor) -> Tensor:
        return functional.normalize(embeddings - self.mean)

    def forward(self, chips: Tensor) -> Tensor:
        return self.centring(self.normalised(self.resnet(chips)))
