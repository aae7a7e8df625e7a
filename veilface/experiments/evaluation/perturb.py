"""Changes to eye images: other cameras, other pupils, and one person's iris in another's eye."""

from collections.abc import Callable

import cv2
import numpy as np

from veilface.iris.segment import Circle, Segmentation
from veilface.iris.unwrap import SEAM, IrisInput

Change = Callable[[np.ndarray, Segmentation], np.ndarray]


def _sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = points.astype(np.float32).transpose(2, 0, 1)
    return cv2.remap(image, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _polar(shape: tuple[int, ...], pupil: Circle, iris: Circle) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's angle, and its share of the way from the pupil's edge (0) to the iris's (1)."""
    pixels, share = np.indices(shape)[::-1].transpose(1, 2, 0), np.zeros(shape)
    for _ in range(6):  # the two circles have different centres, so the centre depends on the share
        offset = pixels - pupil.centre - share.clip(0, 1)[..., None] * (iris.centre - pupil.centre)
        share = (np.linalg.norm(offset, axis=2) - pupil.radius) / (iris.radius - pupil.radius)
    return np.arctan2(offset[..., 1], offset[..., 0]), share


def _points(found: Segmentation, angle: np.ndarray, share: np.ndarray) -> np.ndarray:
    return (1 - share[..., None]) * found.pupil.points(angle) + share[
        ..., None
    ] * found.iris.points(angle)


def paste_iris(
    eye: np.ndarray, found: Segmentation, donor: np.ndarray, donor_found: Segmentation
) -> np.ndarray:
    """The eye with its own lids, lashes, skin and pupil, and the donor's iris. Hidden parts come out flat."""
    angle, share = _polar(eye.shape, found.pupil, found.iris)
    points = _points(donor_found, angle, share)
    ring = (share > 0) & (share < 1)
    iris, shown = _sample(donor, points), _sample(donor_found.clear_in(donor), points) > 0.5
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
    return lambda texture: (
        np.where(ring, level + 10 * _sample(texture, points - 0.5), eye)
        .clip(0, 255)
        .astype(np.uint8)
    )


def dilate(factor: float) -> Change:
    """Widen the pupil. Tissue near it gives way more than Daugman's linear model assumes."""

    def change(eye: np.ndarray, found: Segmentation) -> np.ndarray:
        pupil = Circle(
            found.pupil.centre, min(factor * found.pupil.radius, 0.75 * found.iris.radius)
        )
        angle, share = _polar(eye.shape, pupil, found.iris)
        inside = (
            share * (found.iris.radius - pupil.radius) / (found.iris.radius - found.pupil.radius)
        )
        source = np.where(
            share < 0, inside * found.pupil.radius / pupil.radius, share.clip(0) ** 0.9
        )
        return np.where(share < 1, _sample(eye, _points(found, angle, source)), eye)

    return change


def tilt(degrees: float) -> Change:
    def change(eye: np.ndarray, found: Segmentation) -> np.ndarray:
        matrix = cv2.getRotationMatrix2D((eye.shape[1] / 2, eye.shape[0] / 2), degrees, 1)
        return cv2.warpAffine(
            eye, matrix, eye.shape[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )

    return change


def scale(factor: float) -> Change:
    method = cv2.INTER_AREA if factor < 1 else cv2.INTER_CUBIC
    return lambda eye, found: cv2.resize(eye, None, fx=factor, fy=factor, interpolation=method)


def gamma(power: float) -> Change:
    return lambda eye, found: (255 * (eye / 255) ** power).round().astype(np.uint8)


def blur_and_noise(blur: float, noise: float) -> Change:
    def change(eye: np.ndarray, found: Segmentation) -> np.ndarray:
        grain = np.random.default_rng(int(eye.sum())).normal(0, noise, eye.shape)
        return (cv2.GaussianBlur(eye, (0, 0), blur) + grain).clip(0, 255).astype(np.uint8)

    return change


def reframe(diameter: int) -> Change:
    """An iris of this size, somewhere in a 640x480 frame."""

    def change(eye: np.ndarray, found: Segmentation) -> np.ndarray:
        factor, margin = diameter / 2 / found.iris.radius, diameter / 2
        centre = np.random.default_rng(int(eye.sum())).uniform(
            margin, np.array([640, 480]) - margin
        )
        matrix = np.c_[np.eye(2), centre - factor * found.iris.centre]
        return cv2.warpAffine(
            scale(factor)(eye, found), matrix, (640, 480), borderValue=[float(np.median(eye))]
        )

    return change
