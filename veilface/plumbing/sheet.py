"""Lays pictures out in a captioned grid."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

GAP = 12
CAPTION_HEIGHT = 22


def sheet(
    title: str, rows: Sequence[Sequence[tuple[str, Image.Image]]], cell: tuple[int, int]
) -> Image.Image:
    """Each cell is a caption and a picture, which is scaled to fit."""
    font, (width, height) = ImageFont.load_default(15), cell
    step_x, step_y = width + GAP, height + CAPTION_HEIGHT + GAP
    page_width = max(GAP + step_x * max(map(len, rows)), int(font.getlength(title)) + 2 * GAP)
    page = Image.new("RGB", (page_width, 2 * GAP + CAPTION_HEIGHT + step_y * len(rows)), "white")
    pen = ImageDraw.Draw(page)
    pen.text((GAP, GAP), title, "black", font)
    for row_number, row in enumerate(rows):
        for column, (caption, picture) in enumerate(row):
            x, y = GAP + column * step_x, 2 * GAP + CAPTION_HEIGHT + row_number * step_y
            pen.text((x, y), caption, "dimgray", font)
            page.paste(ImageOps.contain(picture, cell), (x, y + CAPTION_HEIGHT))
    return page
