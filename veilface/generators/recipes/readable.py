"""Trains the DCGAN to draw faces from which the reader, or a face matcher, can tell the input."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilface.face.align import CHIP_SIZE, TEMPLATE
from veilface.face.recipes.labels import LabelledPhoto
from veilface.face.resnet import FaceResNet
from veilface.generators.dcgan import Dcgan
from veilface.generators.recipes.steps import (
    centred_thumbnails,
    least_squares_game,
    principal,
    real_batch,
)
from veilface.generators.surrogate import SURROGATE_SIZE
from veilface.plumbing.geometry import move, similarity, warp
from veilface.plumbing.progress import track
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers

BATCH = 32
MATCHER_BATCH = 12  # the face network costs more than all the rest, so it sees part of each batch
# Of the inputs, this share steers who a face matcher sees; the rest steer light, hair and scene.
SHARE_IDENTITY = 0.6
SHARE_FRONTAL = 0.7
LEAST_FILLED = 0.98  # of a portrait, by its photo


def portraits(photos: Sequence[LabelledPhoto]) -> np.ndarray:
    """Aligned pictures of the surrogate's size, from the most frontal faces that fill one."""
    template = TEMPLATE * SURROGATE_SIZE
    pictures = []
    misfits = []
    for photo in photos:
        landmarks = photo.faces[0]
        matrix = similarity(landmarks, template)
        filled = warp(np.ones(photo.pixels.shape[:2], np.uint8), matrix, SURROGATE_SIZE)
        if filled.mean() > LEAST_FILLED:
            pictures.append(warp(photo.pixels, matrix, SURROGATE_SIZE))
            sideways = np.abs(move(landmarks, matrix) - template)[:, 0]
            misfits.append(sideways.mean())
    kept = int(np.ceil(SHARE_FRONTAL * len(pictures)))
    return np.array(pictures)[np.argsort(misfits)[:kept]]


def _as_chips(pictures: Tensor) -> Tensor:
    return functional.interpolate(pictures, size=CHIP_SIZE, mode="bilinear")


def _jittered(pictures: Tensor) -> Tensor:
    """Chips as another matcher's alignment might cut them."""
    noise = torch.randn(len(pictures), 2, 3, device=pictures.device) * 0.02
    matrices = torch.eye(2, 3, device=pictures.device) + noise
    size = [len(pictures), 3, CHIP_SIZE, CHIP_SIZE]
    grid = functional.affine_grid(matrices, size, align_corners=False)
    chips = functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)
    return chips.contiguous(memory_format=torch.channels_last)


def _as_saved(pictures: Tensor, rng: np.random.Generator) -> np.ndarray:
    """The pictures as bytes. Every other one has been through JPEG."""
    bgr = pictures.detach().round().byte().permute(0, 2, 3, 1).flip(3).cpu().numpy()
    for picture in bgr[::2]:
        quality = int(rng.integers(80, 96))
        _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])
        picture[:] = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
    return bgr[..., ::-1]


class GeneratorTraining:
    """Trains `dcgan` in place, for codes of its own length, on the `portraits` in `faces`.

    The stages are `warm_up` (for a new network only), `compete` and `polish_reader`.
    """

    def __init__(self, dcgan: Dcgan, faces: np.ndarray, matcher: FaceResNet, run: Run) -> None:
        self.dcgan = dcgan
        self.faces = faces
        self.matcher = matcher.requires_grad_(False)
        self.run = run
        self._identity_length = round(SHARE_IDENTITY * dcgan.length)
        run.place(dcgan)
        run.place(matcher)
        batches = track(np.array_split(faces, len(faces) // BATCH + 1), "Embedding faces")
        self.embeddings = torch.cat([matcher(_as_chips(run.batch(batch))) for batch in batches])

    def _latents(self, count: int) -> Tensor:
        return functional.normalize(torch.randn(count, self.dcgan.length, device=self.run.device))

    def _reading_loss(self, pictures: Tensor, latents: Tensor, rng: np.random.Generator) -> Tensor:
        """The reader sees pictures as saved. The gradient passes as if saving changed nothing."""
        damage = self.run.batch(_as_saved(pictures, rng)) - pictures
        read = self.dcgan.reader(pictures + damage.detach())
        return 1 - (read * latents).sum(1).mean()

    def _own_latents(self) -> Tensor:
        """An input for each face: its embedding's main components, then those of what is left."""
        identity = principal(self.embeddings - self.embeddings.mean(0), self._identity_length)
        thumbnails = centred_thumbnails(self.faces, self.run)
        explained = identity @ (identity.T @ thumbnails) / len(thumbnails)
        scene = principal(thumbnails - explained, self.dcgan.length - self._identity_length)
        return functional.normalize(torch.cat([identity, scene], dim=1))

    def warm_up(self, steps: int) -> None:
        """Regresses faces from their own components: blurred, but already faces, and readable."""
        latents = self._own_latents()

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            chosen = rng.integers(len(self.faces), size=2 * BATCH)
            drawn = self.dcgan.generator(latents[chosen])
            pixels = functional.l1_loss(drawn, self.run.batch(self.faces[chosen])) / 255
            reading = self._reading_loss(drawn.detach(), latents[chosen], rng)
            (pixels + reading).backward()
            return {"pixels": pixels, "reading": reading}

        both = [
            *optimizers(self.dcgan.generator, 0.02, 4e-3),
            *optimizers(self.dcgan.reader, 0.02, 2e-3),
        ]
        self.run.fit("generator_warm_up", self.dcgan, both, step, steps)

    def _matcher_map(self) -> Tensor:
        """From an input to the embedding that its face should have, less the mean face's.

        Its directions are those that the generator already follows. Its gains are more even than
        those of real faces, so that a matcher weighs the inputs nearly alike.
        """
        with torch.no_grad():
            latents = self._latents(1024)
            drawn = [self.dcgan.generator.eval()(part) for part in latents.split(BATCH)]
            seen = torch.cat([self.matcher(_as_chips(pictures)) for pictures in drawn])
        followed = torch.linalg.pinv(latents) @ (seen - seen.mean(0))
        inputs, gains, outputs = torch.linalg.svd(followed, full_matrices=False)
        kept = self._identity_length
        gains = gains[:kept] ** 0.35
        real_variance = self.embeddings.var(0).sum()
        gains *= (real_variance * self.dcgan.length / gains.square().sum()).sqrt()
        return inputs[:, :kept] * gains @ outputs[:kept]

    def compete(self, steps: int) -> None:
        """The adversarial game. The generator also bears the reader's and the matcher's losses."""
        generator = self.dcgan.generator
        discriminator = self.dcgan.discriminator
        reader = self.dcgan.reader
        torch.manual_seed(self.run.seed)
        matcher_map = self._matcher_map()
        mean_face = self.embeddings.mean(0)

        def matching_loss(pictures: Tensor, latents: Tensor) -> Tensor:
            chips = _jittered(pictures)
            with self.run.half_precision():
                seen = self.matcher(chips).float() - mean_face
            wanted = latents @ matcher_map
            return (seen - wanted).square().sum() / wanted.square().sum()

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            latents = self._latents(BATCH)
            real = real_batch(self.faces, BATCH, self.run, rng)
            with self.run.half_precision():
                drawn = generator(latents)
            judging, fooling = least_squares_game(discriminator, real, drawn, self.run)
            matching = matching_loss(drawn[:MATCHER_BATCH], latents[:MATCHER_BATCH])
            reading = self._reading_loss(drawn, latents, rng)
            total = fooling + 1.5 * matching + 5 * reading
            total.backward(inputs=[*generator.parameters(), *reader.parameters()])
            return {
                "judging": judging,
                "fooling": fooling,
                "matching": matching,
                "reading": reading,
            }

        everyone = [
            *optimizers(generator, 0.005, 1e-3, 0.7),
            *optimizers(discriminator, 0.01, 1e-3, 0.5),
            *optimizers(reader, 0.008, 1e-3),
        ]
        self.run.fit("generator", self.dcgan, everyone, step, steps)

    def polish_reader(self, steps: int) -> None:
        """Trains the reader alone, on the finished generator's pictures."""

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            latents = self._latents(4 * BATCH)
            with torch.no_grad():
                drawn = self.dcgan.generator.eval()(latents)
            reading = self._reading_loss(drawn, latents, rng)
            reading.backward()
            return {"reading": reading}

        self.run.fit("reader", self.dcgan, optimizers(self.dcgan.reader, 0.004, 5e-4), step, steps)
