"""Lays pictures out in a captioned grid."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

GAP = 12
CAPTION_HEIGHT = 22
FONT_SIZE = 15


def sheet(
    title: str, rows: Sequence[Sequence[tuple[str, Image.Image]]], cell: tuple[int, int]
) -> Image.Image:
    """One page of `rows` of captioned pictures, each scaled to fit `cell` (width, height)."""
    font = ImageFont.load_default(FONT_SIZE)
    cell_width, cell_height = cell
    column_step = cell_width + GAP
    row_step = cell_height + CAPTION_HEIGHT + GAP
    grid_top = 2 * GAP + CAPTION_HEIGHT

    grid_width = GAP + column_step * max(map(len, rows))
    title_width = int(font.getlength(title)) + 2 * GAP
    page_size = (max(grid_width, title_width), grid_top + row_step * len(rows))
    page = Image.new("RGB", page_size, "white")

    pen = ImageDraw.Draw(page)
    pen.text((GAP, GAP), title, "black", font)
    for row_number, row in enumerate(rows):
        top = grid_top + row_number * row_step
        for column, (caption, picture) in enumerate(row):
            left = GAP + column * column_step
            pen.text((left, top), caption, "dimgray", font)
            page.paste(ImageOps.contain(picture, cell), (left, top + CAPTION_HEIGHT))
    return page
