"""The generators' recipes, for a few steps on tiny inputs."""

import numpy as np
import torch
from torch import nn

from veilface.generators import surrogate
from veilface.generators.dcgan import Dcgan, Discriminator, save_preview
from veilface.generators.recipes.readable import GeneratorTraining
from veilface.generators.recipes.steps import least_squares_game
from veilface.plumbing.network import OnnxNetwork
from veilface.training.export import to_onnx
from veilface.training.loop import Run


def test_the_game_fills_only_the_discriminator_s_gradients(tmp_path):
    run = Run(tmp_path)
    discriminator = Discriminator()
    real = 255 * torch.rand(2, 3, 64, 64)
    drawn = (255 * torch.rand(2, 3, 64, 64)).requires_grad_()
    _, fooling = least_squares_game(discriminator, real, drawn, run)
    assert drawn.grad is None
    before = [weight.grad.clone() for weight in discriminator.parameters()]

    fooling.backward(inputs=[drawn])
    assert drawn.grad.abs().sum() > 0
    for weight, gradient in zip(discriminator.parameters(), before, strict=True):
        assert gradient.abs().sum() > 0
        assert torch.equal(weight.grad, gradient)


def test_every_stage_runs_for_a_code_of_another_length(tmp_path):
    run = Run(tmp_path)
    faces = np.random.default_rng(0).integers(256, size=(80, 64, 64, 3), dtype=np.uint8)
    small_matcher = nn.Sequential(nn.AdaptiveAvgPool2d(5), nn.Flatten(), nn.Linear(75, 64))
    dcgan = Dcgan(70)
    training = GeneratorTraining(dcgan, faces, small_matcher, run)
    for stage in (training.warm_up, training.compete, training.polish_reader):
        before = dcgan.reader.linear.weight.clone()
        stage(1)
        assert not torch.equal(dcgan.reader.linear.weight, before)
    save_preview(dcgan.generator, tmp_path / "preview.png")

    generator = OnnxNetwork(to_onnx(dcgan.generator, (70,)))
    reader = OnnxNetwork(to_onnx(dcgan.reader, (3, 64, 64)))
    read = surrogate.read(reader, surrogate.draw(generator, np.full(70, 70**-0.5)))
    assert read.shape == (70,)
    assert np.isclose(np.linalg.norm(read), 1)
