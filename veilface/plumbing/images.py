"""Turns whatever the user hands over into upright 8-bit pixels."""

import io
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from veilface.errors import CaptureError

ImageSource = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "PPM", "GIF", "WEBP", "JPEG2000")
MOST_PIXELS = 80_000_000
_TOO_LARGE = f"the image is larger than the limit of {MOST_PIXELS // 10**6} megapixels"


@dataclass(frozen=True)
class Capture:
    """8-bit pixels (RGB for a face, grey for an eye), and the name that errors use."""

    pixels: np.ndarray = field(repr=False)
    name: str


def name_of(source: ImageSource, otherwise: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def load_face(source: ImageSource, name: str = "the face image") -> Capture:
    return _load(source, name, "RGB", enough=1000)


def load_eye(source: ImageSource, name: str = "the iris image") -> Capture:
    return _load(source, name, "L", enough=1600)


def _load(source: ImageSource, name: str, mode: str, enough: int) -> Capture:
    """Large images shrink by a whole factor, while their longer side stays at least `enough`."""
    name = name_of(source, name)
    if not isinstance(source, str | os.PathLike | bytes | Image.Image | np.ndarray):
        raise CaptureError(
            name, f"expected a path, bytes, a PIL image or an array, not {type(source).__name__}"
        )
    try:
        if isinstance(source, np.ndarray):
            image = _from_array(source, name)
        elif isinstance(source, Image.Image):
            _check_size(*source.size, name)
            image = ImageOps.exif_transpose(source)
        else:
            image = _decode(
                io.BytesIO(source) if isinstance(source, bytes) else Path(source), name, enough
            )
        if image.mode.startswith(("I", "F")):
            image = _from_array(np.asarray(image), name)
        image = image.convert(mode)
    except UnidentifiedImageError:
        formats = "JPEG, PNG, BMP, TIFF, PGM, GIF, WebP or JPEG 2000"
        raise CaptureError(
            name, f"not an image in a supported format ({formats}), or truncated"
        ) from None
    except Image.DecompressionBombError:
        raise CaptureError(name, _TOO_LARGE) from None
    except (
        OSError,
        ValueError,
        SyntaxError,
        EOFError,
    ) as error:  # Pillow's decoders raise all four
        system_cause = getattr(error, "strerror", None)
        raise CaptureError(
            name, system_cause or f"the image is truncated or damaged ({error})"
        ) from None
    return Capture(np.asarray(image.reduce(max(1, max(image.size) // enough))), name)


def _check_size(width: int, height: int, name: str) -> None:
    if width * height > MOST_PIXELS:
        raise CaptureError(name, _TOO_LARGE)
    if width * height == 0:
        raise CaptureError(name, "the image is empty")


def _decode(file: Path | io.BytesIO, name: str, enough: int) -> Image.Image:
    with Image.open(file, formats=FORMATS) as image:
        _check_size(*image.size, name)
        width, height = (max(1, side * enough // max(image.size)) for side in image.size)
        image.draft(None, (width, height))
        return ImageOps.exif_transpose(image)


def _from_array(array: np.ndarray, name: str) -> Image.Image:
    if (
        array.ndim < 2
        or array.shape[2:] not in [(), (1,), (3,), (4,)]
        or array.dtype.kind not in "uif"
    ):
        raise CaptureError(
            name, f"expected a grey or RGB array of numbers, not {array.dtype} of {array.shape}"
        )
    _check_size(array.shape[1], array.shape[0], name)
    pixels = array[..., 0] if array.shape[2:] == (1,) else array
    if pixels.dtype != np.uint8:
        if not np.isfinite(pixels).all() or pixels.min() < 0:
            raise CaptureError(name, "the pixels include negative or undefined values")
        # Cameras put 10 or 12 bits in a 16-bit file, and floats run to 1 or 255, so go by the range in use.
        white = 2 ** max(1, int(pixels.max()).bit_length()) - 1
        pixels = (pixels.astype(np.float32) * (255 / white)).round().clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels)
