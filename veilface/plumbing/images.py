"""Turns whatever the user hands over into upright 8-bit pixels.

The pixels that an ordinary file gives are part of the stored format: galleries hold codes that
were made from them.
"""

import io
from dataclasses import dataclass, field
from typing import IO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from veilface.errors import CaptureError
from veilface.plumbing.decoding import FORMAT_NAMES, check_size, decoded, from_array, too_large
from veilface.plumbing.iso19794 import read_record, side_among, trait_of_record
from veilface.plumbing.sources import FileInMemory, ImageSource, name_of, open_source, rereadable

__all__ = ["Capture", "ImageSource", "eyes_in", "load_eye", "load_face", "name_of"]

MODE_OF_TRAIT = {"face": "RGB", "iris": "L"}
# Large images shrink by a whole factor, while their longer side stays at least this.
ENOUGH_PIXELS = {"face": 1000, "iris": 1600}
BAND_ROWS = 1024

TURN_OF_ORIENTATION = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
LEAST_COLOUR = 2.5  # grey levels, beyond what a tint explains


@dataclass(frozen=True)
class Capture:
    """An image, ready for the networks.

    Attributes:
        pixels: Upright and 8-bit: RGB for a face, grey for an eye.
        name: What errors call it.
        is_colour: Whether an eye's image had colours, as in visible light. Grey saved as RGB, or
            under one tint, has none. It is not measured for faces.
    """

    pixels: np.ndarray = field(repr=False)
    name: str
    is_colour: bool = False


def load_face(source: ImageSource, name: str = "the face image") -> Capture:
    """Loads a photo or a face record. `name` is for errors, if the source has no file name.

    Raises:
        CaptureError: The source cannot be read, is no image, or is over a limit.
    """
    return _load(source, "face", name_of(source, name))


def load_eye(source: ImageSource, name: str = "the iris image") -> Capture:
    """As `load_face`, for an image or a record of one eye. `eyes_in` splits a record of two."""
    return _load(source, "iris", name_of(source, name))


def eyes_in(
    source: ImageSource, side: str | None = None, name: str = "the iris image"
) -> dict[str | None, ImageSource]:
    """The eyes in a source, by side, each of which `load_eye` can read any number of times.

    Args:
        source: An iris record gives the sides that it names. Anything else gives one eye.
        side: "left" or "right", if the caller named one. It is then the result's only key.
            Without it, an eye whose side nobody named is under None.
        name: For errors, if the source has no file name.

    Raises:
        CaptureError: The source cannot be read, or is a record of only the other eye.
    """
    name = name_of(source, name)
    source = rereadable(source, name)
    if isinstance(source, Image.Image | np.ndarray):
        return {side: source}
    with open_source(source, name) as file:
        if not trait_of_record(file):
            return {side: source}
        record = read_record(file, "iris", name)
    eyes: dict[str | None, ImageSource] = {}
    for label, eye in side_among(record, side, name).items():
        eye_name = f"{name} ({label} eye)" if len(record) > 1 else name_of(source, "")
        eyes[label] = FileInMemory(eye.image, eye_name, eye.orientation)
    return eyes


def _load(source: ImageSource, trait: str, name: str) -> Capture:
    try:
        if isinstance(source, np.ndarray):
            return _capture(from_array(source, name), trait, name)
        if isinstance(source, Image.Image):
            check_size(source.width, source.height, name)
            source.load()
            return _capture(source, trait, name)
        with open_source(source, name) as file:
            if trait_of_record(file):
                return _load_record(file, trait, name)
            orientation = source.orientation if isinstance(source, FileInMemory) else None
            return _load_file(file, trait, name, orientation)
    except CaptureError:
        raise
    except UnidentifiedImageError:
        cause = f"not an image in a supported format ({FORMAT_NAMES}), or truncated"
        raise CaptureError(name, cause) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise too_large(name) from None
    except MemoryError:
        raise CaptureError(name, "there is not enough memory to decode the image") from None
    except Exception as error:  # on a damaged file, decoders raise errors of every kind
        raise CaptureError(name, f"the image is truncated or damaged ({error})") from None


def _load_record(file: IO[bytes], trait: str, name: str) -> Capture:
    first, *others = read_record(file, trait, name).values()
    if others:
        raise CaptureError(name, "the record holds both eyes, and one is needed here")
    return _load_file(io.BytesIO(first.image), trait, name, first.orientation)


def _load_file(file: IO[bytes], trait: str, name: str, orientation: int | None) -> Capture:
    with decoded(file, name, ENOUGH_PIXELS[trait]) as image:
        return _capture(image, trait, name, orientation)


def _capture(image: Image.Image, trait: str, name: str, orientation: int | None = None) -> Capture:
    orientation = orientation or _exif_orientation(image)
    if image.mode.startswith(("I", "F")):
        image = from_array(np.asarray(image), name)
    factor = max(1, max(image.size) // ENOUGH_PIXELS[trait])
    pixels = _upright_pixels(image, orientation, MODE_OF_TRAIT[trait], factor)
    return Capture(pixels, name, is_colour=trait == "iris" and _is_colour(image))


def _exif_orientation(image: Image.Image) -> int:
    """Tags that cannot be read are no reason to refuse good pixels."""
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        return 1


def _upright_pixels(image: Image.Image, orientation: int, mode: str, factor: int) -> np.ndarray:
    """Turns, converts and shrinks a band at a time, so that a large image is never copied whole."""
    is_sideways = orientation in (5, 6, 7, 8)
    top_is_last = orientation in (3, 4, 7, 8)
    rows = image.width if is_sideways else image.height
    step = factor * (BAND_ROWS // factor)
    bands = []
    for top in range(0, rows, step):
        bottom = min(top + step, rows)
        start, end = (rows - bottom, rows - top) if top_is_last else (top, bottom)
        box = (start, 0, end, image.height) if is_sideways else (0, start, image.width, end)
        band = _converted(image.crop(box), mode)
        if orientation in TURN_OF_ORIENTATION:
            band = band.transpose(TURN_OF_ORIENTATION[orientation])
        bands.append(np.asarray(band.reduce(factor) if factor > 1 else band))
    return np.concatenate(bands)


def _converted(part: Image.Image, mode: str) -> Image.Image:
    part.info.pop("transparency", None)  # it is ignored, and Pillow would warn of that
    return part if part.mode == mode else part.convert(mode)


def _is_colour(image: Image.Image) -> bool:
    """Under a tint, each channel is a smooth function of brightness. Colour is what that leaves."""
    if Image.getmodebase(image.mode) == "L":
        return False
    # Averaging takes out the sensor's noise, which differs between the channels.
    sampled = image.resize((96, 96), Image.Resampling.NEAREST)
    rgb = np.asarray(_converted(sampled, "RGB"))
    cells = rgb.reshape(24, 4, 24, 4, 3).swapaxes(1, 2).reshape(-1, 16, 3)
    is_clipped = (cells >= 250).any(axis=(1, 2))  # a channel that is full no longer follows
    colours = cells[~is_clipped].mean(axis=1)
    if len(colours) < 16:
        return False
    curve = np.vander(colours.mean(axis=1) / 255, 3)
    tint = curve @ np.linalg.lstsq(curve, colours)[0]
    return bool(np.sqrt(np.mean((colours - tint) ** 2)) > LEAST_COLOUR)
