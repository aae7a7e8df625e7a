"""The thesis's generators: plain GANs, with no reader and no matcher in their loss."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from veilface.fusion.code import CODE_LENGTH
from veilface.generators.dcgan import Discriminator, Generator, save_preview
from veilface.generators.recipes.readable import principal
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
        return super().forward(latents / CODE_LENGTH**0.5)


class PlainGan(nn.Module):
    def __init__(self, kind: str, weights: Path | None = None) -> None:
        super().__init__()
        self.kind = kind
        self.generator = StyleGenerator() if kind == "stylegan" else NormalInputGenerator()
        self.discriminator = StyleDiscriminator() if kind == "stylegan" else Discriminator()
        if weights:
            self.load_state_dict(safetensors.torch.load_file(weights))

    def warm_up(self, faces: np.ndarray, run: Run, steps: int) -> None:
        """Regress faces from their pixels' principal components. From scratch, the StyleGAN draws a single face."""
        small = functional.avg_pool2d(run.batch(faces), 4).flatten(1)
        latents = principal(small - small.mean(0), CODE_LENGTH)
        run.place(self)

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            chosen = rng.integers(len(faces), size=BATCH)
            with run.half_precision():
                pixels = (
                    functional.l1_loss(self.generator(latents[chosen]), run.batch(faces[chosen]))
                    / 255
                )
            pixels.backward()
            return {"pixels": pixels}

        run.fit(
            f"plain_{self.kind}_warm_up", self, optimizers(self.generator, 0.02, 4e-3), step, steps
        )

    def fit(self, faces: np.ndarray, run: Run, steps: int, pace: float = 1) -> None:
        """A least-squares game on aligned 64x64 faces and their mirror images."""
        generator, discriminator = self.generator, self.discriminator
        run.place(self)

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            real = run.batch(
                [faces[n, :, :: rng.choice([1, -1])] for n in rng.integers(len(faces), size=BATCH)]
            )
            with run.half_precision():
                fake_scores = discriminator(
                    generator(torch.randn(BATCH, CODE_LENGTH, device=run.device))
                ).float()
                real_scores = discriminator(real).float()
            judging = (1 - real_scores).square().mean() + fake_scores.square().mean()
            judging.backward(inputs=list(discriminator.parameters()), retain_graph=True)
            fooling = (1 - fake_scores).square().mean()
            fooling.backward(inputs=list(generator.parameters()))
            return {"judging": judging, "fooling": fooling}

        rate = pace * GENERATOR_RATES[self.kind]
        both = optimizers(generator, rate, rate / 5, 0.5) + optimizers(
            discriminator, 0.015 * pace, 1e-3, 0.5
        )
        run.fit(f"plain_{self.kind}", self, both, step, steps)

    def onnx(self) -> bytes:
        return to_onnx(self.generator, (CODE_LENGTH,))


def pretrain(kind: str, faces: np.ndarray, run: Run, steps: int) -> None:
    gan = PlainGan(kind)
    if kind == "stylegan":
        gan.warm_up(faces, run, steps // 4 + 1)
    gan.fit(faces, run, steps)
    save_preview(gan.generator, run.folder / f"plain_{kind}.png", CODE_LENGTH**0.5)
    (run.folder / f"plain_{kind}.safetensors").write_bytes(half_weights(gan))
