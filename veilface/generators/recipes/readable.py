"""Trains the DCGAN to draw faces from which the reader, and ordinary face matchers, can tell the input."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilface.face.align import CHIP_SIZE, TEMPLATE
from veilface.face.recipes.labels import LabelledPhoto
from veilface.face.resnet import FaceResNet
from veilface.fusion.code import CODE_LENGTH
from veilface.generators.dcgan import Dcgan
from veilface.generators.surrogate import SURROGATE_SIZE
from veilface.plumbing.geometry import move, similarity, warp
from veilface.plumbing.progress import track
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers

BATCH = 32
MATCHER_BATCH = 12  # the face network costs more than all the rest, so it sees part of each batch
IDENTITY_LENGTH = (
    60  # inputs that steer who a face matcher sees; the others steer light, hair and background
)
SHARE_FRONTAL = 0.7


def portraits(photos: Sequence[LabelledPhoto]) -> np.ndarray:
    """Aligned pictures of the surrogate's size, from the most frontal of the faces that fill one."""
    pictures, misfits = [], []
    for photo in photos:
        matrix = similarity(photo.faces[0], TEMPLATE * SURROGATE_SIZE)
        if warp(np.ones(photo.pixels.shape[:2], np.uint8), matrix, SURROGATE_SIZE).mean() > 0.98:
            pictures.append(warp(photo.pixels, matrix, SURROGATE_SIZE))
            misfits.append(
                np.abs(move(photo.faces[0], matrix) - TEMPLATE * SURROGATE_SIZE)[:, 0].mean()
            )
    return np.array(pictures)[np.argsort(misfits)[: int(np.ceil(SHARE_FRONTAL * len(pictures)))]]


def _as_chips(pictures: Tensor) -> Tensor:
    return functional.interpolate(pictures, size=CHIP_SIZE, mode="bilinear")


def principal(values: Tensor, count: int) -> Tensor:
    """The leading components of centred values, scaled to unit variance."""
    variances, axes = torch.linalg.eigh(values.T @ values / len(values))
    spread = variances.flip(0)[:count].clamp_min(1e-12).sqrt()
    return values @ axes.flip(1)[:, :count] / spread


def _jittered(pictures: Tensor) -> Tensor:
    """Chips as another matcher's alignment might cut them."""
    noise = torch.randn(len(pictures), 2, 3, device=pictures.device) * 0.02
    size = [len(pictures), 3, CHIP_SIZE, CHIP_SIZE]
    grid = functional.affine_grid(
        torch.eye(2, 3, device=pictures.device) + noise, size, align_corners=False
    )
    chips = functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)
    return chips.contiguous(memory_format=torch.channels_last)


class GeneratorTraining:
    def __init__(self, dcgan: Dcgan, faces: np.ndarray, matcher: FaceResNet, run: Run) -> None:
        self.dcgan = dcgan
        self.faces = faces
        self.matcher = matcher.requires_grad_(False)
        self.run = run
        run.place(dcgan)
        run.place(matcher)
        batches = np.array_split(faces, len(faces) // BATCH + 1)
        self.embeddings = torch.cat(
            [matcher(_as_chips(run.batch(b))) for b in track(batches, "Embedding faces")]
        )

    def _latents(self, count: int) -> Tensor:
        return functional.normalize(torch.randn(count, CODE_LENGTH, device=self.run.device))

    def _reading_loss(self, pictures: Tensor, latents: Tensor, rng: np.random.Generator) -> Tensor:
        """Half of the pictures go through JPEG. The gradient passes it as if it changed nothing."""
        saved = pictures.detach().round().byte().permute(0, 2, 3, 1).flip(3).cpu().numpy()
        for picture in saved[::2]:
            encoded = cv2.imencode(
                ".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(80, 96))]
            )[1]
            picture[:] = cv2.imdecode(encoded, cv2.IMREAD_COLOR)
        stored = pictures + (self.run.batch(saved[..., ::-1]) - pictures).detach()
        return 1 - (self.dcgan.reader(stored) * latents).sum(1).mean()

    def warm_up(self, steps: int) -> None:
        """Regress faces from their own principal components: blurred, but already faces, and readable."""
        identity = principal(self.embeddings - self.embeddings.mean(0), IDENTITY_LENGTH)
        small = functional.avg_pool2d(self.run.batch(self.faces), 4).flatten(1)
        small -= small.mean(0)
        scene = principal(
            small - identity @ (identity.T @ small) / len(small), CODE_LENGTH - IDENTITY_LENGTH
        )
        latents = functional.normalize(torch.cat([identity, scene], dim=1))

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            chosen = rng.integers(len(self.faces), size=2 * BATCH)
            drawn = self.dcgan.generator(latents[chosen])
            pixels = functional.l1_loss(drawn, self.run.batch(self.faces[chosen])) / 255
            reading = self._reading_loss(drawn.detach(), latents[chosen], rng)
            (pixels + reading).backward()
            return {"pixels": pixels, "reading": reading}

        both = optimizers(self.dcgan.generator, 0.02, 4e-3) + optimizers(
            self.dcgan.reader, 0.02, 2e-3
        )
        self.run.fit("generator_warm_up", self.dcgan, both, step, steps)

    def _matcher_map(self) -> Tensor:
        """From an input to the embedding that its face should have, less the mean face's.

        Its directions are those that the generator already follows. Its gains are more even than those of
        real faces, so that a matcher weighs the inputs nearly alike.
        """
        with torch.no_grad():
            latents = self._latents(1024)
            drawn = [self.dcgan.generator.eval()(part) for part in latents.split(BATCH)]
            seen = torch.cat([self.matcher(_as_chips(pictures)) for pictures in drawn])
        inputs, gains, outputs = torch.linalg.svd(
            torch.linalg.pinv(latents) @ (seen - seen.mean(0)), False
        )
        gains = gains[:IDENTITY_LENGTH] ** 0.35
        gains *= (self.embeddings.var(0).sum() * CODE_LENGTH / gains.square().sum()).sqrt()
        return inputs[:, :IDENTITY_LENGTH] * gains @ outputs[:IDENTITY_LENGTH]

    def compete(self, steps: int) -> None:
        """The adversarial game, with the reader's and the matcher's losses added to the generator's."""
        generator, discriminator = self.dcgan.generator, self.dcgan.discriminator
        torch.manual_seed(self.run.seed)
        matcher_map, mean_face = self._matcher_map(), self.embeddings.mean(0)

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            latents = self._latents(BATCH)
            real = self.run.batch(
                [
                    self.faces[n, :, :: rng.choice([1, -1])]
                    for n in rng.integers(len(self.faces), size=BATCH)
                ]
            )
            with self.run.half_precision():
                drawn = generator(latents)
                fake_scores, real_scores = discriminator(drawn).float(), discriminator(real).float()
            chips = _jittered(drawn[:MATCHER_BATCH])
            with self.run.half_precision():
                seen = self.matcher(chips).float() - mean_face
            judging = (1 - real_scores).square().mean() + fake_scores.square().mean()
            judging.backward(inputs=list(discriminator.parameters()), retain_graph=True)

            wanted = latents[:MATCHER_BATCH] @ matcher_map
            matching = (seen - wanted).square().sum() / wanted.square().sum()
            fooling = (1 - fake_scores).square().mean()
            reading = self._reading_loss(drawn, latents, rng)
            total = fooling + 1.5 * matching + 5 * reading
            total.backward(inputs=[*generator.parameters(), *self.dcgan.reader.parameters()])
            return {
                "judging": judging,
                "fooling": fooling,
                "matching": matching,
                "reading": reading,
            }

        everyone = optimizers(generator, 0.005, 1e-3, 0.7) + optimizers(
            discriminator, 0.01, 1e-3, 0.5
        )
        self.run.fit(
            "generator",
            self.dcgan,
            everyone + optimizers(self.dcgan.reader, 0.008, 1e-3),
            step,
            steps,
        )

    def polish_reader(self, steps: int) -> None:
        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            latents = self._latents(4 * BATCH)
            with torch.no_grad():
                drawn = self.dcgan.generator.eval()(latents)
            reading = self._reading_loss(drawn, latents, rng)
            reading.backward()
            return {"reading": reading}

        self.run.fit("reader", self.dcgan, optimizers(self.dcgan.reader, 0.004, 5e-4), step, steps)
