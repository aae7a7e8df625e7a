"""The thesis's generators: plain GANs, with no reader and no matcher in their loss."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from veilface.fusion.code import CODE_LENGTH
from veilface.training.dcgan import Discriminator, Generator, save_preview
from veilface.training.export import half_weights, to_onnx
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers
from veilface.training.stylegan import StyleGenerator

BATCH = 32
FINE_TUNING_PACE = 0.4  # of pre-training's learning rates


class NormalInputGenerator(Generator):
    """The DCGAN, taking normal numbers where the product's takes a unit vector."""

    def forward(self, latents: Tensor) -> Tensor:
        return super().forward(latents / CODE_LENGTH**0.5)


class PlainGan(nn.Module):
    def __init__(self, kind: str, weights: Path | None = None) -> None:
        super().__init__()
        self.kind = kind
        self.generator = {"dcgan": NormalInputGenerator, "stylegan": StyleGenerator}[kind]()
        self.discriminator = Discriminator()
        if weights:
            self.load_state_dict(safetensors.torch.load_file(weights))

    def fit(self, faces: np.ndarray, run: Run, steps: int, pace: float = 1) -> None:
        """A least-squares game on aligned 64x64 faces and their mirror images."""
        generator, discriminator = self.generator, self.discriminator
        run.place(self)

        def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
            real = run.batch([faces[n, :, :: rng.choice([1, -1])] for n in rng.integers(len(faces), size=BATCH)])
            with run.half_precision():
                fake_scores = discriminator(generator(torch.randn(BATCH, CODE_LENGTH, device=run.device))).float()
                real_scores = discriminator(real).float()
            judging = (1 - real_scores).square().mean() + fake_scores.square().mean()
            judging.backward(inputs=list(discriminator.parameters()), retain_graph=True)
            fooling = (1 - fake_scores).square().mean()
            fooling.backward(inputs=list(generator.parameters()))
            return {"judging": judging, "fooling": fooling}

        both = optimizers(generator, 0.01 * pace, 2e-3 * pace, 0.5) + optimizers(discriminator, 0.015 * pace, 1e-3, 0.5)
        run.fit(f"plain_{self.kind}", self, both, step, steps)

    def onnx(self) -> bytes:
        return to_onnx(self.generator, (CODE_LENGTH,))


def pretrain(kind: str, faces: np.ndarray, run: Run, steps: int) -> None:
    gan = PlainGan(kind)
    gan.fit(faces, run, steps)
    save_preview(gan.generator, run.folder / f"plain_{kind}.png", CODE_LENGTH**0.5)
    (run.folder / f"plain_{kind}.safetensors").write_bytes(half_weights(gan))
