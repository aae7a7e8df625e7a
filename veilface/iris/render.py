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


@dataclass(frozen=True)
class _Lids:
    upper: np.ndarray  # the height of its edge, at each x
    lower: np.ndarray
    arch: np.ndarray  # 1 midway between the eye's corners, and 0 at them
    opening: np.ndarray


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
    sideways = outward + rng.normal(0, 0.3, count)
    heading = np.stack([sideways, down + rng.normal(0, 0.25, count)], axis=1)
    curl = rng.normal((rng.normal(0, 0.3), -0.3 * upper), 0.3, (count, 2))
    along = np.linspace(0, 1, 5)[:, None, None] * rng.uniform(0.4, 1, (count, 1))
    hairs = start + rng.uniform(0.2, 0.6) * radius * (along * heading + along**2 * curl)
    layer = np.zeros(shape, np.uint8)
    lines = list(np.ascontiguousarray(hairs.transpose(1, 0, 2) * 8, np.int32))
    cv2.polylines(layer, lines, False, 255, max(1, round(radius / 70)), cv2.LINE_AA, shift=3)
    return layer.astype(np.float32) / 255


class _Scene:
    """One picture of an eye, painted layer by layer. Lengths are in iris radii."""

    def __init__(
        self, rng: Random, shape: tuple[int, int], centre: tuple[float, float], radius: float
    ) -> None:
        self.rng = rng
        self.shape = shape
        self.centre = centre
        self.radius = radius
        self.x = ((np.arange(shape[1]) - centre[0]) / radius).astype(np.float32)[None, :]
        self.y = ((np.arange(shape[0]) - centre[1]) / radius).astype(np.float32)[:, None]
        self.from_centre = np.hypot(self.x, self.y)
        self.pupil = rng.uniform(0.2, 0.64)
        self.picture: np.ndarray = np.zeros(shape, np.float32)

    def paint(self, level: np.ndarray | float, cover: np.ndarray) -> None:
        self.picture = _paint(self.picture, level, cover)

    def paint_eyeball(self, texture: np.ndarray) -> np.ndarray:
        """Returns the pupil's disc."""
        rng, x, y = self.rng, self.x, self.y
        pupil_x, pupil_y = rng.normal(0, 0.035, 2).tolist()
        past_pupil = np.hypot(x - pupil_x, y - pupil_y) - self.pupil
        rows = past_pupil / np.maximum(past_pupil + 1 - self.from_centre, 0.05) * len(texture)
        angles = np.arctan2(x - pupil_x, pupil_y - y) % (2 * np.pi)
        columns = angles / (2 * np.pi) * texture.shape[1]
        pattern = cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)

        iris_level = rng.uniform(0.2, 0.62)
        limbal_ring = 1 - rng.uniform(0, 0.25) * _edge(self.from_centre - 0.85, 0.3)
        sclera_level = min(iris_level + rng.uniform(0.08, 0.55), 1.0)
        self.picture = sclera_level * (1 - rng.uniform(0, 0.07) * np.minimum(x**2, 5))
        iris_disc = _edge(1 - self.from_centre, rng.uniform(0.04, 0.2))
        self.paint(iris_level * (1 + pattern) * limbal_ring, iris_disc)
        pupil_disc = _edge(-past_pupil, max(1 / self.radius, 0.02))
        self.paint(iris_level * rng.uniform(0, 0.75) ** 2, pupil_disc)
        return pupil_disc

    def lids(self, openness: float) -> _Lids:
        rng = self.rng
        across = (self.x - rng.normal(0, 0.3)) / rng.uniform(1.7, 2.5)
        arch = 1 - across**2
        corners = rng.uniform(0, 0.45) + rng.normal(0, 0.08) * self.x
        top = -rng.uniform(0.65, 1.3)
        bottom = 0.5 + (rng.uniform(0.7, 1.25) - 0.5) * min(1, 2 * openness)
        top = bottom + (top - bottom) * openness
        upper = corners + (top - corners) * arch
        lower = corners + (bottom - corners) * arch
        between = _edge(self.y - upper, 0.03) * _edge(lower - self.y, 0.03)
        return _Lids(upper, lower, arch, between * (arch > 0) * (openness > 0))

    def paint_skin(self, lids: _Lids) -> None:
        rng, y = self.rng, self.y
        shadow = rng.uniform(0, 0.45) * np.exp(-np.abs(y - lids.upper) / rng.uniform(0.08, 0.35))
        self.picture *= 1 - shadow
        level = rng.uniform(0.45, 1)
        shading = 1 + 0.06 * _noise(rng, (6, 6), self.shape)
        skin = level * (shading + 0.02 * _noise(rng, (70, 50), self.shape))
        for line, depth, width in [
            (lids.upper - rng.uniform(0.25, 0.8), 0.4, 0.12),  # crease
            (lids.upper - rng.uniform(0.02, 0.2), 0.95, 0.16),  # lash line
            (lids.upper - rng.uniform(1.4, 2.4), 0.7, 0.4),  # brow
            (lids.lower, 0.4, 0.04),
        ]:
            from_line = (y - line) / (width * rng.uniform(0.3, 1))
            band = np.exp(-(from_line**2)) * _edge(lids.arch + 0.2, 0.6)
            skin *= 1 - rng.uniform(0, depth) * band
        self.picture = _paint(skin, self.picture, lids.opening)

    def paint_lashes(self, lids: _Lids) -> np.ndarray:
        """Returns where they are."""
        rng = self.rng
        upper = lids.upper - rng.uniform(0, 0.15)
        lower = lids.lower + rng.uniform(0.1, 0.3)
        on_lid = lids.arch > 0
        hair = np.zeros(self.shape, np.float32)
        for line, is_upper in [(upper, True), (lower, False)]:
            roots = np.stack([self.x[on_lid], line[on_lid]], axis=1) * self.radius + self.centre
            lashes = _lashes(rng, roots, self.radius, self.shape, is_upper)
            hair = np.maximum(hair, lashes * rng.uniform(0.5, 1))
        self.paint(rng.uniform(0, 0.15), hair)
        return hair

    def paint_glasses(self) -> None:
        rng = self.rng
        across = (self.x - rng.normal(0, 0.4)) / rng.uniform(1.3, 1.8)
        rim = np.hypot(across, self.y - rng.normal(0, 0.2))
        frame = _edge(rng.uniform(0.04, 0.2) - np.abs(rim - rng.uniform(1.7, 2.3)), 0.05)
        self.paint(rng.uniform(0, 0.5), frame)

    def _spots(self, count: int, spread: float, sizes: tuple[float, float]) -> list[tuple]:
        return [(*self.rng.normal(0, spread, 2), self.rng.uniform(*sizes)) for _ in range(count)]

    def paint_light(self, glasses: bool) -> np.ndarray:
        """Uneven light, reflections and the sensor's noise. Returns where the reflections are."""
        rng = self.rng
        spots = self._spots(int(rng.integers(1, 4)), 0.45 * self.pupil, (0.025, 0.08))
        spots += self._spots(int(rng.integers(3)), 0.7, (0.02, 0.07))
        if glasses:
            spots += self._spots(int(rng.integers(1, 5)), 1.3, (0.08, 0.3))
        shine = np.zeros(self.shape, np.float32)
        for x, y, size in spots:
            distance = np.hypot(self.x - x, (self.y - y) * rng.uniform(0.8, 1.5))
            shine = np.maximum(shine, _edge(size - distance, size / 2))
        self.picture = self.picture * (1 + 0.07 * _noise(rng, (3, 3), self.shape))
        self.paint(1.1, shine)
        self.picture += rng.standard_normal(self.shape, np.float32) * rng.uniform(0.002, 0.012)
        return shine


def render_eye(
    texture: np.ndarray,
    rng: Random,
    shape: tuple[int, int] = (480, 640),
    centre: tuple[float, float] = (320, 240),
    radius: float = 110,
    openness: float = 1.0,
    glasses: bool = False,
) -> RenderedEye:
    """One capture of an iris. Lids, light and pupil come from `rng`. Openness 0 is a shut eye."""
    scene = _Scene(rng, shape, centre, radius)
    pupil_disc = scene.paint_eyeball(texture)
    lids = scene.lids(openness)
    scene.paint_skin(lids)
    hair = scene.paint_lashes(lids)
    if glasses:
        scene.paint_glasses()
    shine = scene.paint_light(glasses)

    thick_hair = cv2.GaussianBlur(hair, (0, 0), 0.025 * radius) > 0.2
    clear = lids.opening * ~thick_hair * (shine < 0.1)
    iris_disc = _edge(1 - scene.from_centre, 1 / radius)
    maps = np.dstack([pupil_disc, iris_disc, clear]) * (openness > 0)
    pixels = (255 * scene.picture.clip(0, 1)).astype(np.uint8)
    return RenderedEye(pixels, (255 * maps).astype(np.uint8))
