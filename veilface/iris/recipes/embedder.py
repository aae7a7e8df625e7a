"""Trains the iris ResNet-18 on an endless supply of identities made from a few real and rendered eyes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilface.errors import VeilfaceError
from veilface.iris.render import iris_texture, render_eye
from veilface.iris.resnet import IrisResNet
from veilface.iris.segment import Circle, segment
from veilface.iris.unwrap import IrisInput, Strip, unwrap
from veilface.plumbing.network import Network
from veilface.plumbing.progress import track
from veilface.training.augment import degrade
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers

IDENTITIES = 96  # in a batch, two views of each
TILT_DEGREES = 8
TEMPERATURE = 0.08
INPUT = IrisInput()
ROWS, COLUMNS = STRIP_SHAPE = INPUT.shape


def _strips(
    segmenter: Network, captures: Iterable[np.ndarray], rng: np.random.Generator
) -> list[Strip]:
    """Each capture of one eye as it is, and as worse cameras and boundaries would give it."""

    def nudged(circle: Circle, error: float) -> Circle:
        return Circle(circle.centre + rng.normal(0, error, 2), circle.radius + rng.normal(0, error))

    strips = []
    for eye in captures:
        if found := segment(segmenter, eye):
            strips.append(unwrap(eye, found, INPUT))
            unit = found.iris.radius / 100
            for _ in range(4):
                off = replace(
                    found, pupil=nudged(found.pupil, 0.4 * unit), iris=nudged(found.iris, unit)
                )
                strips.append(unwrap(degrade(eye, rng, blur=2 * unit, noise=8), off, INPUT))
    return strips


def _rendered_captures(rng: np.random.Generator) -> list[np.ndarray]:
    texture = iris_texture(rng)
    return [render_eye(texture, rng, (200, 240), (120, 100), 80).pixels for _ in range(3)]


class Identities:
    """A turned, mirrored or inverted iris is a new one, with real differences between its captures."""

    def __init__(self, eyes: Sequence[Sequence[Strip]]) -> None:
        self.textures = [np.stack([strip.texture() for strip in eye]) for eye in eyes]
        self.masks = [np.stack([strip.mask for strip in eye]) for eye in eyes]

    def _any(self, arrays: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
        eye = arrays[rng.integers(len(arrays))]
        return eye[rng.integers(len(eye))]

    def _two_captures(self, rng: np.random.Generator) -> np.ndarray:
        eye = rng.integers(len(self.textures))
        chosen = rng.integers(len(self.textures[eye]), size=2)
        # Another iris fills the gaps, so that the shape of a person's lids is no clue.
        filling = np.stack(
            [np.roll(self._any(self.textures, rng), COLUMNS // 2, 1) for _ in chosen]
        )
        pair = np.where(self.masks[eye][chosen], self.textures[eye][chosen], 0.7 * filling)
        if rng.random() < 0.3:
            pair = 2 * pair.mean(axis=2, keepdims=True) - pair
        # Some stay upright, or the light and shadow that all upright eyes share would pass for identity.
        turn = rng.integers(COLUMNS) if rng.random() < 0.7 else 0
        return np.roll(pair, turn, 2)[..., :: rng.choice([1, -1])]

    def _view(self, texture: np.ndarray, stretch: float, rng: np.random.Generator) -> np.ndarray:
        """Tilt the head, dilate the pupil (which moves tissue unevenly) and lend someone else's lids."""
        rows, columns = np.indices(STRIP_SHAPE, np.float32)
        rows += (stretch + rng.normal(0, 0.4)) * np.sin(np.pi * rows / (ROWS - 1))
        columns += rng.uniform(-1, 1) * TILT_DEGREES / 360 * COLUMNS
        moved = cv2.remap(texture, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return moved * self._any(self.masks, rng)

    def pair(self, rng: np.random.Generator) -> list[np.ndarray]:
        """Two views of a new identity."""
        pair = self._two_captures(rng)
        if rng.random() < 0.6:
            blend = cv2.resize(
                rng.uniform(-0.5, 2, (2, 5)).astype(np.float32), (COLUMNS, ROWS)
            ).clip(0, np.pi / 2)
            pair = np.cos(blend) * pair + np.sin(blend) * self._two_captures(rng)
        stretch = rng.normal(0, 1.5)
        return [self._view(np.ascontiguousarray(texture), stretch, rng) for texture in pair]


def train_iris_embedder(
    eyes: Sequence[Sequence[np.ndarray]], segmenter: Network, run: Run, steps: int
) -> IrisResNet:
    """`eyes` holds the grey captures of each eye."""
    rng = np.random.default_rng(run.seed)
    eyes = [*eyes, *(_rendered_captures(rng) for _ in range(len(eyes) // 4))]
    unwrapped = [_strips(segmenter, captures, rng) for captures in track(eyes, "Unwrapping eyes")]
    if not any(unwrapped):
        raise VeilfaceError(
            "The segmenter finds no iris in the training eyes. Train it for more steps."
        )
    identities = Identities([strips for strips in unwrapped if strips])
    network = IrisResNet()
    run.place(network)

    def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        views = run.batch([view for _ in range(IDENTITIES) for view in identities.pair(rng)])
        codes = functional.normalize(network(views))
        scores = (codes @ codes.T).fill_diagonal_(-1)
        mates = torch.arange(len(codes), device=run.device) ^ 1
        loss = functional.cross_entropy(scores / TEMPERATURE, mates)
        loss.backward()
        return {"loss": loss, "mated": scores.gather(1, mates[:, None]).mean()}

    run.fit("iris_embedder", network, optimizers(network, muon_lr=0.03, adam_lr=5e-3), step, steps)
    return network
