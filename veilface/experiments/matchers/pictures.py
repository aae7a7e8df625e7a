"""What a matcher is given: a photo's file, or a picture that a generator draws when it is needed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from veilface.errors import ModelPackError
from veilface.experiments.evaluation.cache import digest
from veilface.fusion.code import CODE_LENGTH
from veilface.plumbing.images import load_face
from veilface.plumbing.network import OnnxNetwork

LARGEST = 256  # pixels; no matcher needs more of a generated face


class Painter:
    """An ONNX generator of batch x 3 x height x width, whose values run from `black` to `white`."""

    def __init__(self, model: bytes, black: float = 0, white: float = 255) -> None:
        self.key, self._network, self._levels = digest(model), OnnxNetwork(model), (black, white)

    @classmethod
    def from_file(cls, file: Path) -> "Painter":
        """A user's generator: normal numbers in, and colours from -1 to 1 out."""
        painter = cls(file.read_bytes(), -1, 1)
        try:
            painter.paint(np.ones(CODE_LENGTH, np.float32))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelPackError(
                f"{file} is not a one-file ONNX generator of RGB pictures: {error}"
            ) from None
        return painter

    def paint(self, latent: np.ndarray) -> np.ndarray:
        """A generator with a longer input, such as StyleGAN's 512, gets the numbers repeated."""
        shape = [
            size if isinstance(size, int) else CODE_LENGTH for size in self._network.input.shape[1:]
        ]
        (black, white) = self._levels
        drawn = self._network(np.resize(latent, [1, *shape]))[0].transpose(1, 2, 0)
        picture = Image.fromarray(
            ((drawn - black) * (255 / (white - black))).round().clip(0, 255).astype(np.uint8)
        )
        picture.thumbnail((LARGEST, LARGEST))
        return np.asarray(picture)

    def pictures(self, latents: np.ndarray) -> "list[Picture]":
        return [
            None if np.isnan(latent).any() else Drawn(self, latent)
            for latent in latents.astype(np.float32)
        ]


@dataclass(frozen=True, eq=False)
class Drawn:
    painter: Painter
    latent: np.ndarray

    @property
    def key(self) -> str:
        return digest(self.painter.key, self.latent.tobytes())


Picture = Path | Drawn | None  # None after a refused capture


def pixels_of(picture: Path | Drawn) -> np.ndarray:
    return (
        load_face(picture).pixels
        if isinstance(picture, Path)
        else picture.painter.paint(picture.latent)
    )
