"""Faults of capture, for training and calibration.

A maker draws one fault, which can then be given to many pictures: strangers match most easily when
their captures are poor in just the same way. It takes a severity from 0 to 1, and the frame.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

Random = np.random.Generator
Change = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Frame:
    """A square picture of `size` pixels, with the face or the iris in its middle."""

    size: int
    radius: float  # of the face or the iris

    @property
    def unit(self) -> float:
        return self.radius / 100

    def offsets(self) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's x and y from the middle, in radii."""
        y, x = (np.indices((self.size, self.size), np.float32) - self.size / 2) / self.radius
        return x, y


Maker = Callable[[Random, float, Frame], Change]


@dataclass(frozen=True)
class Kind:
    part: str  # of the quality score, which should notice it
    make: Maker


def between(least: float, most: float, severity: float) -> float:
    return least * (most / least) ** severity


def as_bytes(values: np.ndarray) -> np.ndarray:
    return values.clip(0, 255).astype(np.uint8)


def painted(pixels: np.ndarray, paint: np.ndarray | float, cover: np.ndarray) -> np.ndarray:
    """`cover` runs from 0 to 1, and has no channels. `paint` has channels, or is one number."""
    layers = np.atleast_3d(pixels).astype(np.float32)
    colour = np.atleast_3d(paint)[..., : layers.shape[2]]
    return as_bytes(layers + (colour - layers) * cover[..., None]).reshape(pixels.shape)


def blotches(rng: Random, cells: tuple[int, int], size: int) -> np.ndarray:
    coarse = rng.standard_normal(cells, np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def cloth(rng: Random, size: int) -> np.ndarray:
    """A colour, with some shading."""
    colour = rng.uniform(0, 255) + rng.normal(0, 25, 3)
    rows, columns = rng.integers(2, 30, 2)
    shading = blotches(rng, (rows, columns), size) * rng.uniform(0, 20)
    return (colour + shading[..., None]).astype(np.float32)


def _grainy(pixels: np.ndarray, rng: Random, strength: float, coarseness: float) -> np.ndarray:
    cells = max(2, round(len(pixels) / coarseness))
    grain = blotches(rng, (cells, cells), len(pixels)) * strength
    return as_bytes(np.atleast_3d(pixels) + grain[..., None]).reshape(pixels.shape)


def _as_jpeg(pixels: np.ndarray, quality: float) -> np.ndarray:
    encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, round(quality)])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED))


def _through_size(pixels: np.ndarray, factor: float, change: Change, method: int) -> np.ndarray:
    side = max(8, round(len(pixels) / factor))
    small = change(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA))
    return cv2.resize(small, pixels.shape[:2], interpolation=method)


def defocus(rng: Random, severity: float, frame: Frame) -> Change:
    sigma = between(1.2, 11, severity) * frame.unit
    return lambda pixels: cv2.GaussianBlur(pixels, (0, 0), sigma)


def shake(rng: Random, severity: float, frame: Frame) -> Change:
    half_length = between(3, 28, severity) * frame.unit
    reach = int(half_length) + 1
    angle = rng.uniform(0, np.pi)
    along = np.linspace(-half_length, half_length, 8 * reach)
    x = np.round(reach + along * np.cos(angle)).astype(int)
    y = np.round(reach + along * np.sin(angle)).astype(int)
    kernel = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    np.add.at(kernel, (y, x), 1 / len(along))
    return lambda pixels: cv2.filter2D(pixels, -1, kernel)


def thumbnail(rng: Random, severity: float, frame: Frame) -> Change:
    factor = between(3, 20, severity) * frame.unit
    method = int(rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_LANCZOS4]))
    quality = rng.uniform(60, 100)
    return lambda pixels: _through_size(pixels, factor, lambda p: _as_jpeg(p, quality), method)


def heavy_jpeg(rng: Random, severity: float, frame: Frame) -> Change:
    quality = between(25, 2, severity)
    factor = max(1, rng.uniform(0.5, 2.5) * frame.unit)
    return lambda pixels: _through_size(
        pixels, factor, lambda p: _as_jpeg(p, quality), cv2.INTER_LINEAR
    )


def noise(rng: Random, severity: float, frame: Frame) -> Change:
    strength = between(6, 60, severity)
    coarseness = between(1, 3, rng.random())
    return lambda pixels: _grainy(pixels, rng, strength, coarseness)


def too_dark(rng: Random, severity: float, frame: Frame) -> Change:
    gain = between(0.4, 0.03, severity)
    grain = rng.uniform(0, 3)
    return lambda pixels: _grainy(as_bytes(pixels * np.float32(gain)), rng, grain, 1)


def too_bright(rng: Random, severity: float, frame: Frame) -> Change:
    gain = between(1.3, 4, severity)
    lift = rng.uniform(0, 90) * severity
    return lambda pixels: as_bytes(pixels * np.float32(gain) + np.float32(lift))


def glare(rng: Random, severity: float, frame: Frame) -> Change:
    x, y = frame.offsets()
    cover = np.zeros_like(x)
    spots = rng.integers(1, 5)
    for _ in range(spots):
        centre_x, centre_y = rng.uniform(-0.75, 0.75, 2)
        width, height = between(0.15, 0.9, severity) * rng.uniform(0.5, 1.4, 2) / spots**0.4
        distance = np.hypot((x - centre_x) / width, (y - centre_y) / height)
        cover = np.maximum(cover, np.exp(-(distance ** between(2, 12, rng.random()))))
    strength = rng.uniform(0.6, 1.5)
    return lambda pixels: painted(pixels, 255, np.minimum(cover * strength, 1))


def covered(rng: Random, severity: float, frame: Frame) -> Change:
    """Something in front, from one side or as a band."""
    x, y = frame.offsets()
    angle = rng.choice([rng.uniform(0, 2 * np.pi), rng.integers(4) * np.pi / 2])
    across = x * np.cos(angle) + y * np.sin(angle)
    across += rng.uniform(0, 0.1) * blotches(rng, (4, 4), frame.size)
    if rng.random() < 0.7:
        depth = across - (0.7 - 0.9 * severity)
    else:
        depth = between(0.08, 0.5, severity) - np.abs(across - rng.uniform(-0.6, 0.6))
    cover = np.clip(0.5 + depth / between(0.01, 0.15, rng.random()), 0, 1)
    paint = cloth(rng, frame.size)
    return lambda pixels: painted(pixels, paint, cover)


def pattern(rng: Random, severity: float, frame: Frame) -> Change:
    """A texture that is not the person's: a dirty lens, a screen, a print."""
    x, y = frame.offsets()
    if rng.random() < 0.6:
        rows, columns = (round(between(8, 110, rng.random())) for _ in range(2))
        texture = blotches(rng, (rows, columns), frame.size)
        if rng.random() < 0.4:
            texture = 4 * np.clip(texture - rng.uniform(0.8, 1.6), 0, 0.7) * rng.choice([-1, 1])
    else:
        waves = rng.normal(0, between(10, 70, rng.random()), (rng.integers(1, 4), 2))
        texture = np.sum([np.sin(x * across + y * down) for across, down in waves], axis=0)
    texture = (texture * between(4, 50, severity))[..., None].astype(np.float32)
    return lambda pixels: as_bytes(np.atleast_3d(pixels) + texture).reshape(pixels.shape)


def drawing(rng: Random, severity: float, frame: Frame) -> Change:
    """Flat tones, with lines along the edges."""
    step = between(16, 110, severity)
    smoothing = between(1, 4, rng.random()) * frame.unit
    ink = rng.choice([0, rng.uniform(0.1, 0.5)])
    paper = rng.choice([0, 0, severity])

    def change(pixels: np.ndarray) -> np.ndarray:
        smooth = cv2.GaussianBlur(pixels, (0, 0), smoothing).astype(np.float32)
        flat = (smooth // step + 0.5) * step
        flat += (255 - flat) * paper
        darker = cv2.GaussianBlur(smooth, (0, 0), 2 * smoothing) - smooth
        lines = np.clip(np.atleast_3d(darker).mean(axis=2) * ink, 0, 1)
        return painted(as_bytes(flat), 0, lines)

    return change


CAMERA_FAULTS: Mapping[str, Kind] = {
    "defocus": Kind("sharpness", defocus),
    "shake": Kind("sharpness", shake),
    "thumbnail": Kind("sharpness", thumbnail),
    "heavy JPEG": Kind("fidelity", heavy_jpeg),
    "noise": Kind("fidelity", noise),
    "pattern": Kind("fidelity", pattern),
    "drawing": Kind("fidelity", drawing),
    "too dark": Kind("exposure", too_dark),
    "too bright": Kind("exposure", too_bright),
    "glare": Kind("exposure", glare),
    "covered": Kind("usable_area", covered),
}


def draw_fault(kind: Kind, rng: Random, severity: float, frame: Frame) -> Change:
    """One fault, and sometimes what a camera then does, which can make it look sharp again."""
    fault = kind.make(rng, severity, frame)
    grain = rng.choice([0, rng.uniform(2, 12)], p=[0.6, 0.4])
    sharpening = rng.choice([0, rng.uniform(0.5, 2.5)], p=[0.85, 0.15])

    def change(pixels: np.ndarray) -> np.ndarray:
        pixels = fault(pixels)
        if sharpening:
            soft = cv2.GaussianBlur(pixels, (0, 0), 3 * frame.unit)
            pixels = cv2.addWeighted(pixels, 1 + sharpening, soft, -sharpening, 0)
        return _grainy(pixels, rng, grain, 1) if grain else pixels

    return change
