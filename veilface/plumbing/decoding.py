"""Decodes an image file, after checking from its header that the memory for it is bounded."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from veilface.errors import CaptureError
from veilface.plumbing import jpeg2000
from veilface.plumbing.budget import Budget

# By Pillow's names. Decoders take 4 to 32 bytes a pixel, and each limit comes to about 500 MiB.
MOST_MEGAPIXELS = {
    "JPEG": 80,
    "PNG": 80,
    "BMP": 80,
    "PPM": 80,
    "GIF": 80,
    "TIFF": 40,
    "HEIF": 50,
    "AVIF": 25,
    "WEBP": 25,
    "JPEG2000": 16,
}
MOST_MEGAPIXELS_OF_ANY = max(MOST_MEGAPIXELS.values())
MOST_CMYK_MEGAPIXELS = 50
MOST_RICH_HEIF_MEGAPIXELS = 25
MOST_DEEP_MEGAPIXELS = 16  # with more than 8 bits in a channel
LONGEST_SIDE = 30_000

FORMAT_NAMES = "JPEG, PNG, BMP, TIFF, PGM, GIF, WebP, AVIF, HEIC, JPEG 2000 or ISO/IEC 19794"
HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")

_memory = Budget()  # all threads together take what one image at its limit does


def too_large(name: str, megapixels: int = MOST_MEGAPIXELS_OF_ANY, kind: str = "") -> CaptureError:
    """The refusal of an image with too many pixels."""
    return CaptureError(
        name, f"the image is larger than the limit of {megapixels} megapixels{kind}"
    )


def check_size(width: int, height: int, name: str) -> None:
    """Raises CaptureError for a size that is refused in every format."""
    if width * height > MOST_MEGAPIXELS_OF_ANY * 10**6:
        raise too_large(name)
    if max(width, height) > LONGEST_SIDE:
        raise CaptureError(name, f"the image has a side of more than {LONGEST_SIDE:,} pixels")
    if width * height == 0:
        raise CaptureError(name, "the image is empty")


@contextmanager
def decoded(file: IO[bytes], name: str, enough: int) -> Iterator[Image.Image]:
    """The file's first image, loaded. A JPEG shrinks as it loads, to a longer side of `enough`.

    Raises:
        CaptureError: The image is over a limit. Damaged files raise whatever their decoder does.
    """
    with Image.open(file, formats=_formats_to_try(file, name)) as image:
        is_deep = _is_deep(image, file)
        with _memory.taking(_share_of_limit(image, file, is_deep, name)):
            width, height = image.size
            longer = max(width, height)
            wanted = (max(1, width * enough // longer), max(1, height * enough // longer))
            image.draft(None, wanted)
            image.load()
            if is_deep and _lost_its_low_bits(image):
                _restore_low_bits(image, file, name)
            try:
                yield image
            finally:
                image.close()  # frees the pixels before the next image's turn


def _formats_to_try(file: IO[bytes], name: str) -> list[str]:
    start = file.read(64)
    file.seek(0)
    is_heic = start[4:8] == b"ftyp" and start[8:12] in HEIC_BRANDS and b"avif" not in start
    if not is_heic:
        return [format for format in MOST_MEGAPIXELS if format != "HEIF"]
    try:
        import pillow_heif
    except ModuleNotFoundError:
        cause = "reading HEIC needs pillow-heif. In veilface's folder, run: pip install '.[heic]'"
        raise CaptureError(name, cause) from None
    pillow_heif.register_heif_opener()
    return ["HEIF"]


def _is_deep(image: Any, file: IO[bytes]) -> bool:
    """Whether a channel has more than 8 bits. For colour, Pillow's mode does not say."""
    if image.mode.startswith(("I", "F")):
        return True
    if image.format == "TIFF":
        return max(image.tag_v2.get(ExifTags.Base.BitsPerSample, [1])) > 8
    if image.format == "JPEG2000":
        return jpeg2000.layout_of(file).depth > 8
    if image.format == "PNG":
        return ";16" in image.tile[0].args
    if image.format == "PPM":
        return image.tile[0].args[-1] == 65535
    return False


def _share_of_limit(image: Any, file: IO[bytes], is_deep: bool, name: str) -> float:
    """From 0 to 1. Raises CaptureError if the image is over a limit."""
    check_size(image.width, image.height, name)
    pixels = image.width * image.height
    if image.format == "TIFF":  # a tile is decoded whole, even where it overhangs the image
        tile_width = image.tag_v2.get(ExifTags.Base.TileWidth, 0)
        tile_height = image.tag_v2.get(ExifTags.Base.TileLength, 0)
        pixels = max(pixels, tile_width * tile_height)

    format = "JPEG" if image.format == "MPO" else image.format  # phones add a second picture
    limits = {f" for {format}": MOST_MEGAPIXELS[format]}
    if image.mode == "CMYK":
        limits[" for CMYK"] = MOST_CMYK_MEGAPIXELS
    if format == "HEIF" and (image.mode == "RGBA" or image.info["bit_depth"] > 8):
        limits[" for HEIC with alpha or more than 8 bits"] = MOST_RICH_HEIF_MEGAPIXELS
    if is_deep:
        limits[" at more than 8 bits"] = MOST_DEEP_MEGAPIXELS
    for kind, megapixels in limits.items():
        if pixels > megapixels * 10**6:
            raise too_large(name, megapixels, kind)
    if format == "JPEG2000" and jpeg2000.layout_of(file).is_absurd:
        raise CaptureError(name, "the JPEG 2000 image is cut into too many tiles, blocks or layers")
    return pixels / (min(limits.values()) * 10**6)


def _lost_its_low_bits(image: Any) -> bool:
    """Pillow keeps the top 8 of 16 bits of colour: too few when a camera used the bottom 12."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    brightest = max(high for _, high in image.getextrema()[:3])
    return brightest <= 2**14 >> 8


def _restore_low_bits(image: Image.Image, file: IO[bytes], name: str) -> None:
    file.seek(0)
    bgr: Any = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if bgr is None:
        raise CaptureError(name, "this kind of 16-bit colour file cannot be read; save it as PNG")
    rgb = np.atleast_3d(bgr)[..., 2::-1]
    image.paste(from_array(rgb, name))


def from_array(array: np.ndarray, name: str) -> Image.Image:
    """A grey, RGB or RGBA array of any range of numbers, as an 8-bit image.

    Raises:
        CaptureError: The array is no picture.
    """
    has_channels = array.ndim >= 2 and array.shape[2:] in [(), (1,), (3,), (4,)]
    if not has_channels or array.dtype.kind not in "uif":
        found = f"{array.dtype} of {array.shape}"
        raise CaptureError(name, f"expected a grey or RGB array of numbers, not {found}")
    check_size(array.shape[1], array.shape[0], name)
    pixels = array[..., 0] if array.shape[2:] == (1,) else array
    if pixels.dtype == np.uint8:
        return Image.fromarray(pixels)
    if not np.isfinite(pixels).all() or pixels.min() < 0:
        raise CaptureError(name, "the pixels include negative or undefined values")
    # Cameras put 10 or 12 bits in 16, and floats run to 1 or 255, so go by the range in use.
    bits = max(1, int(pixels.max()).bit_length())
    scaled = pixels.astype(np.float32)
    scaled *= 255 / (2**bits - 1)
    scaled.round(out=scaled)
    scaled.clip(0, 255, out=scaled)
    return Image.fromarray(scaled.astype(np.uint8))
