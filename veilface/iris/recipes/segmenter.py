"""Trains the iris segmenter on rendered eyes, then adapts it on its own labels for real ones."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.iris.render import iris_texture, render_eye
from veilface.iris.segment import CLOSE_UP_RADII, Circle, Segmentation, segment
from veilface.iris.segment import CLOSE_UP_SIZE as SIZE
from veilface.plumbing.geometry import view, warp
from veilface.plumbing.progress import track
from veilface.training.augment import clutter, degrade, pick, random_part
from veilface.training.export import as_network
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers
from veilface.training.unet import UNet

BATCH = 48


@dataclass(frozen=True)
class LabelledEye:
    pixels: np.ndarray
    maps: np.ndarray
    iris: Circle


def _rendered(rng: np.random.Generator) -> LabelledEye:
    openness = rng.choice([1, rng.uniform(0.65, 1), 0], p=[0.65, 0.29, 0.06])
    iris = Circle(np.array([160.0, 120.0]), 48)
    texture = iris_texture(rng)
    has_glasses = rng.random() < 0.25
    eye = render_eye(texture, rng, (224, 320), (160, 120), 48, float(openness), has_glasses)
    return LabelledEye(eye.pixels, eye.maps, iris)


def _snap(eye: np.ndarray, circle: Circle, angles: np.ndarray) -> Circle:
    """The nearby circle across which brightness rises most (Daugman's operator)."""
    shares = np.linspace(-0.06, 0.06, 9)
    nudges = np.stack(np.meshgrid(shares, shares, shares), axis=-1).reshape(-1, 3) * circle.radius
    circles = [Circle(circle.centre + nudge[:2], circle.radius + nudge[2]) for nudge in nudges]
    smooth = cv2.GaussianBlur(eye.astype(np.float32), (0, 0), 0.02 * circle.radius)
    rays = Circle(np.zeros(2), 1).points(angles)

    def brightness(outward: float) -> np.ndarray:
        radii = circle.radius * (1 + outward) + nudges[:, 2, None, None]
        points = (circle.centre + nudges[:, None, :2] + radii * rays).astype(np.float32)
        x, y = points.transpose(2, 0, 1)
        return cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    # The tanh keeps any one lash or lid from winning.
    rise = np.tanh((brightness(0.04) - brightness(-0.04)) / 40)
    return circles[rise.mean(axis=1).argmax()]


def _disc(circle: Circle, shape: tuple[int, ...]) -> np.ndarray:
    y, x = np.indices(shape)
    distance = np.hypot(x - circle.centre[0], y - circle.centre[1])
    return np.clip(0.5 + circle.radius - distance, 0, 1)


def _model_labelled(eye: np.ndarray, found: Segmentation) -> LabelledEye:
    all_round = np.radians(np.r_[0:360:6])
    clear_of_the_lids = np.radians(np.r_[-25:55:3, 125:205:3])
    pupil = _snap(eye, found.pupil, all_round)
    iris = _snap(eye, found.iris, clear_of_the_lids)
    clear = np.clip(2 * found.clear_in(eye) - 0.5, 0, 1)
    maps = np.dstack([_disc(pupil, eye.shape), _disc(iris, eye.shape), clear])
    return LabelledEye(eye, (255 * maps).astype(np.uint8), iris)


def _scene(eye: LabelledEye, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A close-up or a wider view of an eye, and its maps."""
    if rng.random() < 0.6:
        radii = CLOSE_UP_RADII * rng.normal(1, 0.06)
        shift = rng.normal(0, 0.08, 2)
    else:
        radii = np.exp(rng.uniform(np.log(2.1), np.log(16)))
        shift = rng.uniform(-1, 1, 2) * (radii / 2 - 0.8)
    centre = eye.iris.centre + shift * eye.iris.radius
    matrix = view(centre, radii * eye.iris.radius, SIZE, rng.normal(0, 8))
    picture = warp(eye.pixels, matrix, SIZE, cv2.BORDER_REPLICATE)
    maps = warp(eye.maps, matrix, SIZE)
    if rng.random() < 0.35:
        surround = clutter(rng, SIZE) if rng.random() < 0.5 else np.uint8(rng.integers(256))
        picture = np.where(warp(np.ones_like(eye.pixels), matrix, SIZE), picture, surround)
    picture = degrade(picture, rng, blur=1.1, noise=8)
    return (picture[:, ::-1], maps[:, ::-1]) if rng.random() < 0.5 else (picture, maps)


def train_iris_segmenter(
    eyes: Sequence[np.ndarray], faces: Sequence[np.ndarray], run: Run, steps: int
) -> nn.Module:
    """`faces` are grey photos, in which it learns to find nothing."""
    to_full_size = nn.Upsample(scale_factor=2.0, mode="bilinear")
    network = nn.Sequential(UNet(outputs=3, levels=4), to_full_size)
    run.place(network)
    rng = np.random.default_rng(run.seed)
    rendered = [_rendered(rng) for _ in track(range(min(3000, 4 * steps)), "Rendering eyes")]
    real: list[LabelledEye] = []

    def example(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        kind = rng.random()
        nothing = np.zeros((SIZE, SIZE, 3), np.uint8)
        if kind < 0.03:
            return clutter(rng, SIZE), nothing
        if kind < 0.08:
            return random_part(pick(faces, rng), rng, SIZE, 0.3, 1.2), nothing
        pool = real if real and kind < 0.5 else rendered
        return _scene(pick(pool, rng), rng)

    def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        pictures, maps = zip(*(example(rng) for _ in range(BATCH)), strict=True)
        wanted = run.batch(maps) / 255
        logits = network(run.batch(pictures))
        errors = functional.binary_cross_entropy_with_logits(logits, wanted, reduction="none")
        # Cover is judged on the iris alone, and small irises count nearly as much as large ones.
        weight = (wanted[:, 1].mean((1, 2), keepdim=True) + 0.03) ** -0.5
        discs = (errors[:, :2].sum(1) * weight).mean()
        cover = (errors[:, 2] * wanted[:, 1]).mean()
        (discs + cover).backward()
        return {"discs": discs, "cover": cover}

    run.fit("iris_segmenter_rendered", network, optimizers(network, 0.04, 8e-3), step, steps // 2)
    with torch.no_grad():
        for eye in track(eyes, "Labelling eyes"):
            if found := segment(as_network(network), eye):
                real.append(_model_labelled(eye, found))
    run.fit("iris_segmenter", network, optimizers(network, 0.02, 4e-3), step, steps - steps // 2)
    return network
