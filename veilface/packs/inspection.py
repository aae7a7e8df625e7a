"""Draws what the pipeline sees in an image, and says why it would be refused."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from veilface.errors import CaptureError
from veilface.face.locate import find_faces
from veilface.iris.segment import segment
from veilface.iris.unwrap import unwrap
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import Capture, ImageSource, load_eye, load_face
from veilface.plumbing.sheet import sheet

Row = list[tuple[str, Image.Image]]
GREEN, BLUE, ORANGE = (0, 230, 120), (0, 150, 255), (255, 120, 0)


@dataclass(frozen=True)
class Inspection:
    picture: Image.Image
    refusals: dict[str, str | None]  # by trait; None if the image can be used


def _ring(
    picture: Image.Image, centre: np.ndarray, radius: float, colour: tuple[int, int, int]
) -> None:
    width = max(1, max(picture.size) // 250)
    ImageDraw.Draw(picture).ellipse(
        [*(centre - radius), *(centre + radius)], outline=colour, width=width
    )


def _tinted(grey: np.ndarray, covered: np.ndarray) -> Image.Image:
    colour = grey[..., None].repeat(3, axis=2)
    return Image.fromarray(
        np.where(covered[..., None], (colour + np.array(ORANGE)) / 2, colour).astype(np.uint8)
    )


def _face_row(pack: ModelPack, capture: Capture) -> Row:
    picture, crops = Image.fromarray(capture.pixels), []
    for face in find_faces(pack.networks["face_locator"], capture.pixels):
        _ring(picture, face.centre, face.side / 2, BLUE)
        for point in face.landmarks:
            _ring(picture, point, face.side / 70, GREEN)
        crops.append(
            (
                "aligned",
                Image.fromarray(pack.extractor.face_input.crop(capture.pixels, face.landmarks)),
            )
        )
    return [("faces and landmarks", picture), *crops[:2]]


def _iris_row(pack: ModelPack, capture: Capture) -> Row:
    eye = capture.pixels
    if (found := segment(pack.networks["iris_segmenter"], eye)) is None:
        return [("no boundaries found", Image.fromarray(eye))]
    y, x = np.indices(eye.shape)
    on_iris = np.hypot(x - found.iris.centre[0], y - found.iris.centre[1]) < found.iris.radius
    picture, strip = (
        _tinted(eye, on_iris & (found.clear_in(eye) < 0.5)),
        unwrap(eye, found, pack.extractor.iris_input),
    )
    _ring(picture, found.pupil.centre, found.pupil.radius, GREEN)
    _ring(picture, found.iris.centre, found.iris.radius, BLUE)
    return [
        ("boundaries and mask", picture),
        (f"unwrapped, {strip.mask.mean():.0%} visible", _tinted(strip.brightness, ~strip.mask)),
        (
            "the embedder's input",
            Image.fromarray((127.5 + 42.5 * strip.texture()).astype(np.uint8)),
        ),
    ]


def inspect(pack: ModelPack, face: ImageSource | None, iris: ImageSource | None) -> Inspection:
    rows, refusals = [], dict[str, str | None]()
    for trait, source, load, draw, check in [
        ("face", face, load_face, _face_row, pack.extractor.face),
        ("iris", iris, load_eye, _iris_row, pack.extractor.strip),
    ]:
        if source is not None:
            rows.append(draw(pack, capture := load(source)))
            try:
                check(capture)
                refusals[trait] = None
            except CaptureError as error:
                refusals[trait] = error.cause
    title = "  |  ".join(f"{trait}: {cause or 'usable'}" for trait, cause in refusals.items())
    return Inspection(sheet(title, rows, (420, 320)), refusals)
