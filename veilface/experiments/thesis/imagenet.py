"""The thesis's feature extractor: torchvision's ImageNet ResNet-18, without its classifier."""

from pathlib import Path

import safetensors.torch
import torch
import torchvision
from torch import Tensor, nn

from veilface.training.export import to_onnx

MEAN = (0.485, 0.456, 0.406)
SPREAD = (0.229, 0.224, 0.225)


class ImageNetFeatures(nn.Module):
    """A 224x224 RGB picture, 0 to 255, to 512 numbers."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        self.resnet = torchvision.models.resnet18()
        self.resnet.load_state_dict(safetensors.torch.load_file(weights))
        self.resnet.fc = nn.Identity()

    def forward(self, pictures: Tensor) -> Tensor:
        mean = torch.tensor(MEAN)[:, None, None]
        spread = torch.tensor(SPREAD)[:, None, None]
        return self.resnet((pictures / 255 - mean) / spread)


def imagenet_onnx(weights: Path, size: int) -> bytes:
    """The network in a safetensors file, exported for pictures of size x size."""
    return to_onnx(ImageNetFeatures(weights), (3, size, size))
