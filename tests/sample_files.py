"""Writes images and records as cameras and devices do."""

import io
import struct

import cv2
import numpy as np
import pillow_heif
from PIL import Image

pillow_heif.register_heif_opener()

LABEL_OF_SIDE = {None: 0, "right": 1, "left": 2}


def saved(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def deep_colour(image, suffix, white):
    """A file of 16 bits a channel, of which the values up to `white` are used."""
    bgr = np.asarray(image.convert("RGB"))[..., ::-1]
    return cv2.imencode(suffix, (bgr * (white / 255)).round().astype(np.uint16))[1].tobytes()


def odd_exif(image):
    """A sideways JPEG with an orientation tag, and a resolution tag that holds text."""
    orientation = struct.pack("<HHII", 0x0112, 3, 1, 6)
    resolution = struct.pack("<HHI4s", 0x011A, 2, 3, b"72")
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + orientation + resolution + bytes(4)
    return saved(image.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)


def _representation(details, image, quality_blocks):
    body = bytes(14) + bytes([quality_blocks]) + b"\x50\0\1\0\1" * quality_blocks
    body += details + struct.pack(">I", len(image)) + image
    return struct.pack(">I", 4 + len(body)) + body


def face_record(image, quality_blocks=1, landmarks=0):
    details = struct.pack(">H", landmarks) + bytes(15) + b"\1" * 8 * landmarks + bytes(11)
    body = _representation(details, image, quality_blocks)
    return b"FAC\x00030\0" + struct.pack(">IHBH", 17 + len(body), 1, 0, 0) + body


def iris_record(*eyes, quality_blocks=1, properties=0, raw_size=None):
    """Each eye is a side and an image file, or raw pixels if `raw_size` is given."""
    image_format = 2 if raw_size else 10
    width, height = raw_size or (640, 480)
    body = b""
    for number, (side, image) in enumerate(eyes, start=1):
        label = LABEL_OF_SIDE[side]
        details = struct.pack(">H4B", number, label, 1, image_format, properties)
        details += struct.pack(">HHB", width, height, 8) + bytes(18)
        body += _representation(details, image, quality_blocks)
    return b"IIR\x00020\0" + struct.pack(">IHBB", 16 + len(body), len(eyes), 0, len(eyes)) + body


def damaged(content, rng):
    """A copy with a few bytes changed, dropped or added, most of them near the start."""
    content = bytearray(content)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(min(len(content), rng.choice([60, 400, len(content)])))
        new = bytes([rng.choice([0, 1, 255, *b'",;\n', rng.randrange(256)])])
        old_length, new_length = rng.choice([(1, 1), (1, 1), (1, 1), (2, 2), (1, 0), (0, 1)])
        content[at : at + old_length] = new * new_length
    if rng.random() < 0.1:
        del content[rng.randrange(len(content)) :]
    return bytes(content)
