"""dlib's face recogniser as a torch module: faster in batches, and showing its inner layers."""

import io
import math
import re
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.face.dlib_faces import RECOGNISER, model_file

MEAN_COLOUR = (122.782, 117.001, 104.298)
STAGE_BLOCKS = (3, 4, 3, 3, 1)


def _read_integer(stream: io.BytesIO) -> int:
    """dlib writes a byte count, then that many little-endian bytes."""
    return int.from_bytes(stream.read(stream.read(1)[0] & 0x0F), "little")


def _read_layers(folder: Path | None) -> list[Tensor]:
    """The flat parameters of each convolution, affine and linear layer, input first."""
    data = model_file(RECOGNISER, folder).read_bytes()
    stream = io.BytesIO(data)
    layers = []
    for name in re.finditer(rb"\x01\x05con_4|\x01\x07affine_|\x01\x04fc_2", data):
        stream.seek(name.end())
        for _ in range(
            3 if name.group().endswith(b"fc_2") else 1
        ):  # the layer's sizes; the tensor's version
            _read_integer(stream)
        count = math.prod(_read_integer(stream) for _ in range(4))
        layers.append(torch.from_numpy(np.frombuffer(stream.read(4 * count), "<f4").copy()))
    return layers


def _convolution(flat: Tensor, affine: Tensor, kernel: int, stride: int) -> nn.Conv2d:
    """One convolution, with the affine layer that follows it folded in."""
    gain, shift = affine.chunk(2)
    weight = flat[: -len(gain)].reshape(len(gain), -1, kernel, kernel)
    layer = nn.Conv2d(weight.shape[1], len(gain), kernel, stride, padding=int(stride == 1))
    layer.load_state_dict(
        {"weight": weight * gain[:, None, None, None], "bias": flat[-len(gain) :] * gain + shift}
    )
    return layer


class TeacherBlock(nn.Module):
    def __init__(self, layers: list[Tensor], stride: int) -> None:
        super().__init__()
        self.first = _convolution(layers[0], layers[1], 3, stride)
        self.second = _convolution(layers[2], layers[3], 3, 1)

    def forward(self, x: Tensor) -> Tensor:
        change = self.second(self.first(x).relu_())
        if self.first.stride[0] == 2:  # dlib pads the smaller of two summands with zeros
            x = functional.pad(
                functional.avg_pool2d(x, 2), (0, 0, 0, 0, 0, change.shape[1] - x.shape[1])
            )
            change = functional.pad(change, (0, x.shape[3] - change.shape[3]) * 2)
        return (x + change).relu_()


class Teacher(nn.Module):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__()
        *layers, linear = _read_layers(folder)
        self.stem = _convolution(layers[0], layers[1], 7, 2)
        strides = [
            2 if stage and not block else 1
            for stage, n in enumerate(STAGE_BLOCKS)
            for block in range(n)
        ]
        self.blocks = nn.ModuleList(
            TeacherBlock(layers[2 + 4 * number : 6 + 4 * number], stride)
            for number, stride in enumerate(strides)
        )
        self.linear = nn.Parameter(linear.reshape(256, 128))
        self.requires_grad_(False)

    def forward(self, chips: Tensor) -> Tensor:
        return self.inner_and_final(chips)[1]

    def inner_and_final(self, chips: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each block's output, and the embedding."""
        x = (chips - chips.new_tensor(MEAN_COLOUR)[:, None, None]) / 256
        x = functional.max_pool2d(self.stem(x), 3, 2).relu_()
        outputs = []
        for block in self.blocks:
            x = block(x)
            outputs.append(x)
        return outputs, x.mean((2, 3)) @ self.linear
