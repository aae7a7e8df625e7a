"""What a matcher is given: a photo's file, or a picture that is drawn when it is needed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from veilface.errors import ModelPackError
from veilface.experiments.evaluation.cache import digest
from veilface.plumbing.images import load_face
from veilface.plumbing.network import OnnxNetwork

LARGEST = 256  # pixels; no matcher needs more of a generated face


class Painter:
    """An ONNX generator of batch x 3 x height x width, with values from `black` to `white`."""

    def __init__(self, model: bytes, black: float = 0, white: float = 255) -> None:
        self.key = digest(model)
        self._network = OnnxNetwork(model)
        self._black = black
        self._white = white

    @classmethod
    def from_file(cls, file: Path, length: int) -> "Painter":
        """A user's generator: normal numbers in, and colours from -1 to 1 out.

        Raises:
            ModelPackError: It does not draw a picture from `length` numbers.
        """
        painter = cls(file.read_bytes(), -1, 1)
        try:
            painter.paint(np.ones(length, np.float32))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise ModelPackError(
                f"{file} is not a one-file ONNX generator of RGB pictures: {error}"
            ) from None
        return painter

    def paint(self, latent: np.ndarray) -> np.ndarray:
        """RGB bytes. A longer input, such as StyleGAN's 512, gets the numbers repeated."""
        declared = self._network.input.shape[1:]
        shape = [size if isinstance(size, int) else len(latent) for size in declared]
        drawn = self._network(np.resize(latent, [1, *shape]))[0].transpose(1, 2, 0)
        levels = (drawn - self._black) * (255 / (self._white - self._black))
        picture = Image.fromarray(levels.round().clip(0, 255).astype(np.uint8))
        picture.thumbnail((LARGEST, LARGEST))
        return np.asarray(picture)

    def pictures(self, latents: np.ndarray) -> "list[Picture]":
        """One for each row, not yet drawn; None for a row with NaN."""
        rows = latents.astype(np.float32)
        return [None if np.isnan(row).any() else Drawn(self, row) for row in rows]


@dataclass(frozen=True, eq=False)
class Drawn:
    """A picture that is known by its generator and input, so that a cache can spare drawing it."""

    painter: Painter
    latent: np.ndarray

    @property
    def key(self) -> str:
        return digest(self.painter.key, self.latent.tobytes())


Picture = Path | Drawn | None  # None after a refused capture


def pixels_of(picture: Path | Drawn) -> np.ndarray:
    """RGB bytes. Raises CaptureError if a photo cannot be read."""
    if isinstance(picture, Path):
        return load_face(picture).pixels
    return picture.painter.paint(picture.latent)
