"""The two embedders. Each is a ResNet-18: a stem, four stages of two basic blocks, and a linear layer."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, inner: int, outputs: int, stride: int, norm: type[nn.Module]) -> None:
        super().__init__()
        self.halves = stride == 2
        self.first = nn.Conv2d(inputs, inner, 3, stride, padding=0 if self.halves else 1)
        self.second = nn.Conv2d(inner, outputs, 3, padding=1)
        self.first_norm, self.second_norm = norm(inner), norm(outputs)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, bias=False) if self.halves else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        # Padding on the far sides only keeps a strided convolution in step with the pooled shortcut.
        inner = self.first(functional.pad(x, (0, 1, 0, 1)) if self.halves else x)
        change = self.second_norm(self.second(self.first_norm(inner).relu_()))
        return (self.shortcut(functional.avg_pool2d(x, 2) if self.halves else x) + change).relu_()


def eight_blocks(widths: Sequence[int], inner_widths: Sequence[int], norm: type[nn.Module]) -> nn.Sequential:
    blocks, inputs = [], widths[0]
    for number, inner in enumerate(inner_widths):
        outputs = widths[number // 2]
        blocks.append(BasicBlock(inputs, inner, outputs, 1 if inputs == outputs else 2, norm))
        inputs = outputs
    return nn.Sequential(*blocks)


class FaceResNet(nn.Module):
    """An aligned 150x150 RGB crop (0 to 255) to 128 numbers. The widths let it start from the teacher."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv2d(3, 32, 7, 2)
        self.blocks = eight_blocks((32, 64, 128, 256), (32, 64, 64, 192, 128, 256, 256, 512), nn.Identity)
        self.head = nn.Linear(256 * 4 * 4, 128)

    def block_outputs(self, chips: Tensor) -> list[Tensor]:
        x, outputs = functional.max_pool2d(self.stem((chips - 115) / 256), 3, 2).relu_(), []
        for block in self.blocks:
            outputs.append(x := block(x))
        return outputs

    def forward(self, chips: Tensor) -> Tensor:
        return self.head(self.block_outputs(chips)[-1].flatten(1))


class IrisResNet(nn.Module):
    """A 32x128 strip of iris texture to 64 numbers."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(1, 24, (4, 8), (2, 4), (1, 2)), nn.BatchNorm2d(24), nn.ReLU())
        self.blocks = eight_blocks((24, 40, 64, 128), (16, 16, 40, 40, 64, 64, 128, 128), nn.BatchNorm2d)
        self.head = nn.Sequential(nn.Linear(128 * 2 * 4, 64), nn.BatchNorm1d(64, affine=False))

    def forward(self, strips: Tensor) -> Tensor:
        return self.head(self.blocks(self.stem(strips)).flatten(1))
