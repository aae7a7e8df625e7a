"""Draws near-infrared eyes of nobody, with exact boundaries, for training and for the demo."""

from dataclasses import dataclass

import cv2
import numpy as np

Random = np.random.Generator
TEXTURE_SHAPE = (64, 384)


@dataclass(frozen=True)
class RenderedEye:
    pixels: np.ndarray
    maps: (
        np.ndarray
    )  # height x width x 3, 0 to 255: pupil disc, iris disc, and eye that nothing covers


def _noise(rng: Random, cells: tuple[int, int], shape: tuple[int, ...]) -> np.ndarray:
    return cv2.resize(
        rng.standard_normal(cells, np.float32), shape[::-1], interpolation=cv2.INTER_CUBIC
    )


def _edge(inside: np.ndarray, softness: float) -> np.ndarray:
    return np.clip(0.5 + inside / softness, 0, 1)


def _paint(picture: np.ndarray, level: np.ndarray | float, cover: np.ndarray) -> np.ndarray:
    return picture + (level - picture) * cover


def iris_texture(rng: Random) -> np.ndarray:
    """One identity: relative brightness by radius (rows, pupil first) and angle (columns)."""
    radius = np.linspace(0, 1, TEXTURE_SHAPE[0], dtype=np.float32)[:, None]
    collarette = rng.uniform(0.2, 0.45) + 0.04 * _noise(rng, (1, 24), TEXTURE_SHAPE)
    near_pupil = 0.45 + np.exp(-(((radius - collarette) / rng.uniform(0.2, 0.6)) ** 2))
    scales = [(5, 14), (9, 32), (6, 110), (20, 90), (36, 220)]
    fibres = sum(rng.uniform(0.4, 1) * _noise(rng, cells, TEXTURE_SHAPE) for cells in scales)
    crypts = np.clip(_noise(rng, (10, 60), TEXTURE_SHAPE) - rng.uniform(0.8, 1.8), 0, 0.5)
    ring = np.exp(-(((radius - collarette) / 0.05) ** 2)) * rng.normal(0, 1)
    return rng.uniform(0.04, 0.15) * (near_pupil * (fibres - 7 * crypts) + ring)


def _lashes(
    rng: Random, roots: np.ndarray, radius: float, shape: tuple[int, ...], upper: bool
) -> np.ndarray:
    """Curved hairs from points on a lid. Upper ones may droop over the eye."""
    count = int(rng.integers(20, 260) if upper else rng.integers(0, 70))
    start = roots[rng.integers(len(roots), size=count)] + rng.normal(0, 0.04 * radius, (count, 2))
    down = rng.uniform(-1, 0.9) if upper else 1.0
    outward = (start[:, 0] - roots[:, 0].mean()) / (4 * radius)
    heading = np.stack(
        [outward + rng.normal(0, 0.3, count), down + rng.normal(0, 0.25, count)], axis=1
    )
    curl = rng.normal((rng.normal(0, 0.3), -0.3 * upper), 0.3, (count, 2))
    along = np.linspace(0, 1, 5)[:, None, None] * rng.uniform(0.4, 1, (count, 1))
    hairs = start + rng.uniform(0.2, 0.6) * radius * (along * heading + along**2 * curl)
    layer = np.zeros(shape, np.uint8)
    lines = list(np.ascontiguousarray(hairs.transpose(1, 0, 2) * 8, np.int32))
    cv2.polylines(layer, lines, False, 255, max(1, round(radius / 70)), cv2.LINE_AA, shift=3)
    return layer.astype(np.float32) / 255


def _reflections(
    rng: Random, x: np.ndarray, y: np.ndarray, pupil: float, glasses: bool
) -> np.ndarray:
    spots = [
        (*rng.normal(0, 0.45 * pupil, 2), rng.uniform(0.025, 0.08))
        for _ in range(rng.integers(1, 4))
    ]
    spots += [(*rng.normal(0, 0.7, 2), rng.uniform(0.02, 0.07)) for _ in range(rng.integers(3))]
    if glasses:
        spots += [
            (*rng.normal(0, 1.3, 2), rng.uniform(0.08, 0.3)) for _ in range(rng.integers(1, 5))
        ]
    shine = [
        _edge(size - np.hypot(x - cx, (y - cy) * rng.uniform(0.8, 1.5)), size / 2)
        for cx, cy, size in spots
    ]
    return np.max(shine, axis=0)


def render_eye(
    texture: np.ndarray,
    rng: Random,
    shape: tuple[int, int] = (480, 640),
    centre: tuple[float, float] = (320, 240),
    radius: float = 110,
    openness: float = 1.0,
    glasses: bool = False,
) -> RenderedEye:
    """One capture of an iris. Lids, lashes, light and pupil size come from `rng`. Openness 0 is a shut eye."""
    x = ((np.arange(shape[1]) - centre[0]) / radius).astype(np.float32)[None, :]  # in iris radii
    y = ((np.arange(shape[0]) - centre[1]) / radius).astype(np.float32)[:, None]
    pixel = 1 / radius

    pupil, (pupil_x, pupil_y) = rng.uniform(0.2, 0.64), rng.normal(0, 0.035, 2).tolist()
    from_centre, from_pupil = np.hypot(x, y), np.hypot(x - pupil_x, y - pupil_y)
    rows = (
        (from_pupil - pupil) / np.maximum(from_pupil - pupil + 1 - from_centre, 0.05) * len(texture)
    )
    columns = np.arctan2(x - pupil_x, pupil_y - y) % (2 * np.pi) / (2 * np.pi) * texture.shape[1]
    pattern = cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    iris_level = rng.uniform(0.2, 0.62)
    limbal_ring = 1 - rng.uniform(0, 0.25) * _edge(from_centre - 0.85, 0.3)
    sclera = min(iris_level + rng.uniform(0.08, 0.55), 1.0) * (
        1 - rng.uniform(0, 0.07) * np.minimum(x**2, 5)
    )
    iris = iris_level * (1 + pattern) * limbal_ring
    picture = _paint(sclera, iris, _edge(1 - from_centre, rng.uniform(0.04, 0.2)))
    pupil_disc = _edge(pupil - from_pupil, max(pixel, 0.02))
    picture = _paint(picture, iris_level * rng.uniform(0, 0.75) ** 2, pupil_disc)

    across = (x - rng.normal(0, 0.3)) / rng.uniform(1.7, 2.5)
    arch, corners = 1 - across**2, rng.uniform(0, 0.45) + rng.normal(0, 0.08) * x
    top, bottom = -rng.uniform(0.65, 1.3), rng.uniform(0.7, 1.25)
    bottom = 0.5 + (bottom - 0.5) * min(1, 2 * openness)
    top = bottom + (top - bottom) * openness
    upper, lower = corners + (top - corners) * arch, corners + (bottom - corners) * arch
    opening = _edge(y - upper, 0.03) * _edge(lower - y, 0.03) * (arch > 0) * (openness > 0)
    picture *= 1 - rng.uniform(0, 0.45) * np.exp(-np.abs(y - upper) / rng.uniform(0.08, 0.35))
    skin = rng.uniform(0.45, 1) * (
        1 + 0.06 * _noise(rng, (6, 6), shape) + 0.02 * _noise(rng, (70, 50), shape)
    )
    for line, depth, width in [
        (upper - rng.uniform(0.25, 0.8), 0.4, 0.12),  # crease
        (upper - rng.uniform(0.02, 0.2), 0.95, 0.16),  # lash line
        (upper - rng.uniform(1.4, 2.4), 0.7, 0.4),  # brow
        (lower, 0.4, 0.04),
    ]:
        band = np.exp(-(((y - line) / (width * rng.uniform(0.3, 1))) ** 2)) * _edge(arch + 0.2, 0.6)
        skin *= 1 - rng.uniform(0, depth) * band
    picture = _paint(skin, picture, opening)

    hair = np.zeros(shape, np.float32)
    for lid, is_upper in [
        (upper - rng.uniform(0, 0.15), True),
        (lower + rng.uniform(0.1, 0.3), False),
    ]:
        roots = np.stack([x[arch > 0], lid[arch > 0]], axis=1) * radius + centre
        hair = np.maximum(hair, _lashes(rng, roots, radius, shape, is_upper) * rng.uniform(0.5, 1))
    picture = _paint(picture, rng.uniform(0, 0.15), hair)
    if glasses:
        rim = np.hypot((x - rng.normal(0, 0.4)) / rng.uniform(1.3, 1.8), y - rng.normal(0, 0.2))
        frame = _edge(rng.uniform(0.04, 0.2) - np.abs(rim - rng.uniform(1.7, 2.3)), 0.05)
        picture = _paint(picture, rng.uniform(0, 0.5), frame)
    shine = _reflections(rng, x, y, pupil, glasses)
    picture = _paint(picture * (1 + 0.07 * _noise(rng, (3, 3), shape)), 1.1, shine)
    picture += rng.standard_normal(shape, np.float32) * rng.uniform(0.002, 0.012)

    thick_hair = cv2.GaussianBlur(hair, (0, 0), 0.025 * radius) > 0.2
    clear = opening * ~thick_hair * (shine < 0.1)
    maps = np.dstack([pupil_disc, _edge(1 - from_centre, pixel), clear]) * (openness > 0)
    return RenderedEye((255 * picture.clip(0, 1)).astype(np.uint8), (255 * maps).astype(np.uint8))
