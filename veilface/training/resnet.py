"""The body of a ResNet-18: four stages of two basic blocks."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional


class BasicBlock(nn.Module):
    def __init__(
        self, inputs: int, inner: int, outputs: int, stride: int, norm: type[nn.Module]
    ) -> None:
        super().__init__()
        self.halves = stride == 2
        self.first = nn.Conv2d(inputs, inner, 3, stride, padding=0 if self.halves else 1)
        self.second = nn.Conv2d(inner, outputs, 3, padding=1)
        self.first_norm = norm(inner)
        self.second_norm = norm(outputs)
        self.shortcut = nn.Conv2d(inputs, outputs, 1, bias=False) if self.halves else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        # Padding only the far sides keeps a strided convolution in step with the pooled shortcut.
        inner = self.first(functional.pad(x, (0, 1, 0, 1)) if self.halves else x)
        change = self.second_norm(self.second(self.first_norm(inner).relu_()))
        return (self.shortcut(functional.avg_pool2d(x, 2) if self.halves else x) + change).relu_()


def eight_blocks(
    widths: Sequence[int], inner_widths: Sequence[int], norm: type[nn.Module]
) -> nn.Sequential:
    blocks = []
    inputs = widths[0]
    for number, inner in enumerate(inner_widths):
        outputs = widths[number // 2]
        blocks.append(BasicBlock(inputs, inner, outputs, 1 if inputs == outputs else 2, norm))
        inputs = outputs
    return nn.Sequential(*blocks)
