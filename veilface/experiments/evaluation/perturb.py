"""Changes to eye images: other cameras, other pupils, and one person's iris in another's eye."""

from collections.abc import Callable

import cv2
import numpy as np

from veilface.experiments.evaluation import spoilers
from veilface.iris.segment import Circle, Segmentation
from veilface.iris.unwrap import SEAM, IrisInput

Change = Callable[[np.ndarray, Segmentation], np.ndarray]


def _sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = points.astype(np.float32).transpose(2, 0, 1)
    return cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _warped(eye: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    size = eye.shape[::-1]
    return cv2.warpAffine(eye, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _polar(shape: tuple[int, ...], pupil: Circle, iris: Circle) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's angle, and its share of the way from the pupil's edge (0) to the iris's (1)."""
    pixels = np.indices(shape)[::-1].transpose(1, 2, 0)
    share = np.zeros(shape)
    for _ in range(6):  # the two circles have different centres, so the centre depends on the share
        centres = pupil.centre + share.clip(0, 1)[..., None] * (iris.centre - pupil.centre)
        offset = pixels - centres
        share = (np.linalg.norm(offset, axis=2) - pupil.radius) / (iris.radius - pupil.radius)
    return np.arctan2(offset[..., 1], offset[..., 0]), share


def _points(found: Segmentation, angle: np.ndarray, share: np.ndarray) -> np.ndarray:
    inner, outer = found.pupil.points(angle), found.iris.points(angle)
    return inner + share[..., None] * (outer - inner)


def paste_iris(
    eye: np.ndarray, found: Segmentation, donor: np.ndarray, donor_found: Segmentation
) -> np.ndarray:
    """The eye with its own lids, skin and pupil, and the donor's iris. Hidden parts are flat."""
    angle, share = _polar(eye.shape, found.pupil, found.iris)
    points = _points(donor_found, angle, share)
    ring = (share > 0) & (share < 1)
    iris = _sample(donor, points)
    shown = _sample(donor_found.clear_in(donor), points) > 0.5
    iris = np.where(shown, iris, np.median(iris[ring & shown]))
    return np.where(ring & (found.clear_in(eye) > 0.5), iris, eye).astype(np.uint8)


def texture_painter(
    eye: np.ndarray, found: Segmentation, strip: IrisInput
) -> Callable[[np.ndarray], np.ndarray]:
    """Gives the eye with its iris replaced by an unwrapped texture."""
    angle, share = _polar(eye.shape, found.pupil, found.iris)
    columns = (angle - SEAM) % (2 * np.pi) / (2 * np.pi) * strip.columns
    rows = (share - strip.inner) / (strip.outer - strip.inner) * strip.rows
    points = np.dstack([columns, rows])
    ring = (share > 0) & (share < 1) & (found.clear_in(eye) > 0.5)
    level = float(np.median(eye[ring]))

    def paint(texture: np.ndarray) -> np.ndarray:
        iris = level + 10 * _sample(texture, points - 0.5)
        return np.where(ring, iris, eye).clip(0, 255).astype(np.uint8)

    return paint


def dilate(factor: float) -> Change:
    """Widen the pupil. Tissue near it gives way more than Daugman's linear model assumes."""

    def change(eye: np.ndarray, found: Segmentation) -> np.ndarray:
        radius = min(factor * found.pupil.radius, 0.75 * found.iris.radius)
        angle, share = _polar(eye.shape, Circle(found.pupil.centre, radius), found.iris)
        narrowing = (found.iris.radius - radius) / (found.iris.radius - found.pupil.radius)
        in_pupil = share * narrowing * found.pupil.radius / radius
        source = np.where(share < 0, in_pupil, share.clip(0) ** 0.9)
        return np.where(share < 1, _sample(eye, _points(found, angle, source)), eye)

    return change


def tilt(degrees: float) -> Change:
    def change(eye: np.ndarray, found: Segmentation) -> np.ndarray:
        matrix = cv2.getRotationMatrix2D((eye.shape[1] / 2, eye.shape[0] / 2), degrees, 1)
        return _warped(eye, matrix)

    return change


def scale(factor: float) -> Change:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return lambda eye, found: cv2.resize(eye, None, fx=factor, fy=factor, interpolation=method)


def gamma(power: float) -> Change:
    return lambda eye, found: (255 * (eye / 255) ** power).round().astype(np.uint8)


def blur_and_noise(blur: float, noise: float) -> Change:
    return lambda eye, found: spoilers.blur(blur, noise)(eye)


def reframe(diameter: int) -> Change:
    """An iris of this size, somewhere in a 640x480 frame."""

    def change(eye: np.ndarray, found: Segmentation) -> np.ndarray:
        factor = diameter / 2 / found.iris.radius
        margin = diameter / 2
        rng = np.random.default_rng(int(eye.sum()))
        centre = rng.uniform(margin, np.array([640, 480]) - margin)
        matrix = np.c_[np.eye(2), centre - factor * found.iris.centre]
        scaled = scale(factor)(eye, found)
        return cv2.warpAffine(scaled, matrix, (640, 480), borderValue=[float(np.median(eye))])

    return change


def off_axis(degrees: float, direction: float = 0) -> Change:
    """As seen from one side: the picture is squeezed along `direction`, in degrees."""

    def change(eye: np.ndarray, found: Segmentation) -> np.ndarray:
        axis = np.array([np.cos(np.radians(direction)), np.sin(np.radians(direction))])
        linear = np.eye(2) - (1 - np.cos(np.radians(degrees))) * np.outer(axis, axis)
        matrix = np.c_[linear, found.iris.centre - linear @ found.iris.centre]
        return _warped(eye, matrix)

    return change


def quarter_turns(count: int) -> Change:
    return lambda eye, found: np.ascontiguousarray(np.rot90(eye, count))
