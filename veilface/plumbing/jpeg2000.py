"""Reads what a JPEG 2000 file will cost to decode, which its width and height do not say.

The decoder keeps a structure for every tile, code-block and layer, and a header of a hundred
bytes can ask for millions of them. The markers are those of ISO/IEC 15444-1, annex A.
"""

import math
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

START_OF_CODESTREAM = b"\xff\x4f"
SIZE, CODING_STYLE, COMPONENT_STYLE = 0xFF51, 0xFF52, 0xFF53
START_OF_TILE, START_OF_DATA, END = 0xFF90, 0xFF93, 0xFFD9

MOST_COMPONENTS = 4
MOST_TILES = 4096
MOST_BLOCKS = 50_000  # in one component
MOST_PACKETS = 2_000_000  # the same, over all layers


@dataclass
class Layout:
    """The costliest values that a file's headers give."""

    pixels: int = 0
    components: int = 0
    depth: int = 0
    tiles: int = 0
    layers: int = 1
    block_area: int = 4096

    @property
    def is_absurd(self) -> bool:
        blocks = self.pixels // self.block_area + self.tiles
        return (
            self.components > MOST_COMPONENTS
            or self.tiles > MOST_TILES
            or blocks > MOST_BLOCKS
            or blocks * self.layers > MOST_PACKETS
        )


def layout_of(file: IO[bytes]) -> Layout:
    """Reads the headers alone. A damaged file raises whatever its fields lead to."""
    layout = Layout()
    for marker, body in _segments(file):
        if marker == SIZE:
            _read_size(body, layout)
        elif marker == CODING_STYLE:
            layout.layers = max(layout.layers, int.from_bytes(body[2:4]))
            layout.block_area = min(layout.block_area, _block_area(body[5:]))
        elif marker == COMPONENT_STYLE:
            layout.block_area = min(layout.block_area, _block_area(body[2:]))
    return layout


def _read_size(body: bytes, layout: Layout) -> None:
    width, height, _, _, tile_width, tile_height = struct.unpack_from(">6I", body, 2)
    layout.pixels = width * height
    layout.tiles = math.ceil(width / tile_width) * math.ceil(height / tile_height)
    layout.components = int.from_bytes(body[34:36])
    layout.depth = (body[36] & 0x7F) + 1


def _block_area(style: bytes) -> int:
    """Sizes are powers of two, and a code-block is at most half as wide and high as a precinct."""
    width_bits = style[1] + 2
    height_bits = style[2] + 2
    precincts = style[5:]  # one for each resolution, the finest last
    area_bits = width_bits + height_bits
    for halvings, precinct in enumerate(reversed(precincts)):
        across = min(width_bits, max(0, (precinct & 0xF) - 1))
        down = min(height_bits, max(0, (precinct >> 4) - 1))
        area_bits = min(area_bits, across + down + 2 * halvings)  # coarser levels have fewer pixels
    return 2**area_bits


def _seek_codestream(file: IO[bytes]) -> None:
    """A .j2k file is a codestream, and a .jp2 file has one in a box."""
    file.seek(0)
    if file.read(2) == START_OF_CODESTREAM:
        return
    box_start = 0
    while True:
        file.seek(box_start)
        length, kind = struct.unpack(">I4s", file.read(8))
        if length == 1:
            length = int.from_bytes(file.read(8))
        if kind == b"jp2c":
            file.seek(len(START_OF_CODESTREAM), os.SEEK_CUR)
            return
        box_start += max(length, 8)


def _segments(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each marker of the main header and of the tiles' headers, with its body."""
    _seek_codestream(file)
    tile_end = 0
    while (marker := int.from_bytes(file.read(2))) not in (END, 0):
        if marker == START_OF_DATA:
            if tile_end < file.tell():  # the last tile need not give its length
                return
            file.seek(tile_end)
            continue
        start = file.tell() - 2
        length = int.from_bytes(file.read(2))
        body = file.read(max(0, length - 2))
        if marker == START_OF_TILE:
            tile_end = start + int.from_bytes(body[2:6])
        yield marker, body
