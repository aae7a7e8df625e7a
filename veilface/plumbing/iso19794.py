"""Finds the images in ISO/IEC 19794-5:2011 face records and 19794-6:2011 iris records.

A record is a general header and then its representations. Each of those starts with its own
length, and ends with an image. Numbers are big-endian.
"""

import os
import struct
from dataclasses import dataclass, field
from typing import IO

from veilface.errors import CaptureError

TRAIT_OF_SIGNATURE = {b"FAC\0": "face", b"IIR\0": "iris", b"FIR\0": "finger"}
VERSION_OF_2011 = {"face": b"030\0", "iris": b"020\0"}

SIDE_OF_LABEL = {0: None, 1: "right", 2: "left"}
RAW_GREY = 2  # the one iris image format that is not a file of its own
FLIPPED = 2
# By whether an image is flipped horizontally, and vertically.
ORIENTATION_OF_FLIPS = {(True, False): 2, (True, True): 3, (False, True): 4}
QUALITY_BLOCK_BYTES = 5
LANDMARK_BYTES = 8


@dataclass(frozen=True)
class Representation:
    """One image of a record.

    Attributes:
        image: An image file, such as JPEG 2000.
        side: "left" or "right", if this is an eye and the record says which.
        orientation: As EXIF numbers it, if the record says that the image is flipped.
    """

    image: bytes = field(repr=False)
    side: str | None = None
    orientation: int | None = None


class _Fields:
    """Reads fields in turn, and never past the end."""

    def __init__(self, file: IO[bytes], end: int, name: str) -> None:
        self._file = file
        self._end = end
        self._name = name

    def error(self, cause: str = "is truncated or damaged") -> CaptureError:
        return CaptureError(self._name, f"the ISO/IEC 19794 record {cause}")

    def take(self, count: int) -> bytes:
        if self._file.tell() + count > self._end:
            raise self.error()
        return self._file.read(count)

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size))

    def skip_to(self, position: int) -> None:
        if not self._file.tell() <= position <= self._end:
            raise self.error()
        self._file.seek(position)


def trait_of_record(file: IO[bytes]) -> str | None:
    """Returns "face", "iris" or "finger" for a record, and None for any other file."""
    file.seek(0)
    signature = file.read(4)
    file.seek(0)
    return TRAIT_OF_SIGNATURE.get(signature)


def read_record(file: IO[bytes], trait: str, name: str) -> dict[str | None, Representation]:
    """The first image of each side. A face, or an eye without a label, is under None.

    Raises:
        CaptureError: The record is damaged, or of another trait or edition.
    """
    found_trait = trait_of_record(file)
    fields = _Fields(file, file.seek(0, os.SEEK_END), name)
    file.seek(4)
    if found_trait != trait:
        hint = "" if found_trait == "finger" else "; are the face and iris images swapped?"
        raise fields.error(f"holds no {trait}: it is a record of the {found_trait}{hint}")
    if fields.take(4) != VERSION_OF_2011[trait]:
        raise fields.error("is not of the 2011 edition, which is the one that veilface reads")
    fields.take(4)  # the record's length
    count = fields.number(2)
    fields.take(1)  # the certification flag
    fields.take(2 if trait == "face" else 1)  # temporal semantics, or the number of eyes

    by_side: dict[str | None, Representation] = {}
    for number in range(1, count + 1):
        start = file.tell()
        length = fields.number(4)
        fields.take(14)  # when, and by which device
        fields.take(fields.number(1) * QUALITY_BLOCK_BYTES)
        representation = _face(fields) if trait == "face" else _eye(fields)
        by_side.setdefault(representation.side, representation)
        if number < count:
            fields.skip_to(start + length)
    if not by_side:
        raise fields.error("holds no image")
    if None in by_side and len(by_side) > 1:
        raise fields.error("says left or right of some images and not of others")
    return by_side


def side_among(
    record: dict[str | None, Representation], side: str | None, name: str
) -> dict[str | None, Representation]:
    """The record's eyes, or only the one on `side` if that is given.

    Raises:
        CaptureError: The record holds only the other eye.
    """
    if side is None:
        return record
    eye = record.get(side) or record.get(None)
    if eye is None:
        (other,) = record
        raise CaptureError(name, f"given as the {side} eye, but the record says it is the {other}")
    return {side: eye}


def _face(fields: _Fields) -> Representation:
    landmarks = fields.number(2)
    fields.take(15)  # the person's looks and pose
    fields.take(landmarks * LANDMARK_BYTES)
    fields.take(11)  # the image's type, size and colour space, which its file says too
    return Representation(fields.take(fields.number(4)))


def _eye(fields: _Fields) -> Representation:
    fields.take(2)  # the representation's number
    label, _image_type, image_format, properties = fields.take(4)
    width, height, depth = struct.unpack(">HHB", fields.take(5))
    fields.take(18)  # range, roll, and the iris's centre and diameter
    image = fields.take(fields.number(4))
    if label not in SIDE_OF_LABEL:
        raise fields.error(f"has the unknown eye label {label}")
    if image_format == RAW_GREY and len(image) == width * height * ((depth + 7) // 8):
        white = 255 if depth <= 8 else 65535
        image = f"P5 {width} {height} {white}\n".encode() + image  # now a PGM file
    horizontal = properties & 0b11
    vertical = (properties >> 2) & 0b11
    orientation = ORIENTATION_OF_FLIPS.get((horizontal == FLIPPED, vertical == FLIPPED))
    return Representation(image, SIDE_OF_LABEL[label], orientation)
