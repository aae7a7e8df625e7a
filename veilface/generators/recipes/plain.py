"""The thesis's generators: plain GANs, with no reader and no matcher in their loss."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.generators.dcgan import Discriminator, Generator, save_preview
from veilface.generators.recipes.steps import (
    centred_thumbnails,
    least_squares_game,
    principal,
    real_batch,
)
from veilface.generators.stylegan import StyleDiscriminator, StyleGenerator
from veilface.training.export import half_weights, to_onnx
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers

BATCH = 32
GENERATOR_RATES = {"dcgan": 0.01, "stylegan": 0.005}
FINE_TUNING_PACE = 0.4  # of pre-training's learning rates


class NormalInputGenerator(Generator):
    """The DCGAN, taking normal numbers where the product's takes a unit vector."""

    def forward(self, latents: Tensor) -> Tensor:
        return super().forward(latents / self.length**0.5)


class PlainGan(nn.Module):
    """A "dcgan" or a "stylegan" with its discriminator: new, or from a safetensors file."""

    def __init__(self, kind: str, weights: Path | None = None) -> None:
        super().__init__()
        self.kind = kind
        self.generator = StyleGenerator() if kind == "stylegan" else NormalInputGenerator()
        self.discriminator = StyleDiscriminator() if kind == "stylegan" else Discriminator()
        if weights:
            self.load_state_dict(safetensors.torch.load_file(weights))

    def warm_up(self, faces: np.ndarray, run: Run, steps: int) -> None:
        """Regresses faces from their pixels' principal components.

        Without this, the StyleGAN learns to draw a single face.
        """
        latents = principal(centred_thumbnails(faces, run), self.generator.length)
        run.place(self)

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            chosen = rng.integers(len(faces), size=BATCH)
            with run.half_precision():
                drawn = self.generator(latents[chosen])
                pixels = functional.l1_loss(drawn, run.batch(faces[chosen])) / 255
            pixels.backward()
            return {"pixels": pixels}

        name = f"plain_{self.kind}_warm_up"
        run.fit(name, self, optimizers(self.generator, 0.02, 4e-3), step, steps)

    def fit(self, faces: np.ndarray, run: Run, steps: int, pace: float = 1) -> None:
        """A least-squares game on aligned 64x64 faces. `pace` scales the learning rates."""
        run.place(self)

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            real = real_batch(faces, BATCH, run, rng)
            latents = torch.randn(BATCH, self.generator.length, device=run.device)
            with run.half_precision():
                drawn = self.generator(latents)
            judging, fooling = least_squares_game(self.discriminator, real, drawn, run)
            fooling.backward(inputs=list(self.generator.parameters()))
            return {"judging": judging, "fooling": fooling}

        rate = pace * GENERATOR_RATES[self.kind]
        both = [
            *optimizers(self.generator, rate, rate / 5, 0.5),
            *optimizers(self.discriminator, 0.015 * pace, 1e-3, 0.5),
        ]
        run.fit(f"plain_{self.kind}", self, both, step, steps)

    def onnx(self) -> bytes:
        """The generator, exported."""
        return to_onnx(self.generator, (self.generator.length,))


def pretrain(kind: str, faces: np.ndarray, run: Run, steps: int) -> None:
    """Trains a new GAN, and leaves its weights and a preview in the run's folder."""
    gan = PlainGan(kind)
    if kind == "stylegan":
        gan.warm_up(faces, run, steps // 4 + 1)
    gan.fit(faces, run, steps)
    save_preview(gan.generator, run.folder / f"plain_{kind}.png", gan.generator.length**0.5)
    (run.folder / f"plain_{kind}.safetensors").write_bytes(half_weights(gan))
