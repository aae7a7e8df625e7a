"""Distils dlib's 29-layer face network into the face ResNet-18."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from veilface.face.align import CHIP_SIZE, TEMPLATE
from veilface.face.recipes.labels import LabelledPhoto
from veilface.face.recipes.teacher import MEAN_COLOUR, Teacher
from veilface.face.resnet import FaceResNet
from veilface.plumbing.geometry import move, similarity, view, warp
from veilface.training.augment import degrade, pick, sometimes_grey
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers

BATCH = 48
# The teacher's blocks that each of ours starts from. Blocks that ran in turn are set side by side.
MERGED_BLOCKS = ((0,), (1, 2), (3,), (4, 5, 6), (7,), (8, 9), (10,), (11, 12))


@torch.no_grad()
def copy_teacher(student: FaceResNet, teacher: Teacher) -> None:
    shift = (115 - torch.tensor(MEAN_COLOUR))[:, None, None] / 256
    weight, bias = teacher.stem.parameters()
    student.stem.load_state_dict({"weight": weight, "bias": bias + (weight * shift).sum((1, 2, 3))})
    for block, numbers in zip(student.blocks, MERGED_BLOCKS, strict=True):
        sources = [teacher.blocks[number].state_dict() for number in numbers]
        weights = {
            "first.weight": torch.cat([source["first.weight"] for source in sources]),
            "first.bias": torch.cat([source["first.bias"] for source in sources]),
            "second.weight": torch.cat([source["second.weight"] for source in sources], dim=1),
            "second.bias": sum(source["second.bias"] for source in sources),
        }
        if block.halves:
            weights["shortcut.weight"] = torch.eye(*sources[0]["first.weight"].shape[:2])[
                :, :, None, None
            ]
        block.load_state_dict(weights)
    # The teacher's last block is left out, so the head starts as its pooling and linear layer.
    student.head.weight.copy_(teacher.linear.T.repeat_interleave(16, dim=1) / 16)


def jittered_chip(photo: LabelledPhoto, rng: np.random.Generator) -> np.ndarray:
    centre = rng.normal((CHIP_SIZE - 1) / 2, 2, 2)
    jitter = view(centre, CHIP_SIZE * rng.normal(1, 0.035), CHIP_SIZE, rng.normal(0, 2.5))
    chip = warp(
        photo.pixels, similarity(photo.faces[0], move(TEMPLATE * CHIP_SIZE, jitter)), CHIP_SIZE
    )
    return np.ascontiguousarray(chip[:, ::-1]) if rng.random() < 0.5 else chip


def training_chip(photos: Sequence[LabelledPhoto], rng: np.random.Generator) -> np.ndarray:
    """A face, or a new one that fades from one person into another."""
    chip = jittered_chip(pick(photos, rng), rng)
    if rng.random() < 0.4:
        other = jittered_chip(pick(photos, rng), rng)
        rows = np.linspace(0, 1, CHIP_SIZE, dtype=np.float32)[:, None, None]
        share = 0.5 + 0.5 * np.tanh((rows - rng.uniform(0.35, 0.65)) * rng.uniform(0, 12))
        chip = (chip * share + other * (1 - share)).astype(np.uint8)
    return sometimes_grey(degrade(chip, rng, blur=1.5, noise=0), rng, 0.08)


def unexplained(found: Tensor, wanted: Tensor) -> Tensor:
    """Squared error, as a share of the batch's variance."""
    found, wanted = found.float(), wanted.float()
    return nn.functional.mse_loss(found, wanted) / (wanted - wanted.mean(0)).square().mean()


def train_face_embedder(photos: Sequence[LabelledPhoto], run: Run, steps: int) -> FaceResNet:
    teacher, student = Teacher(), FaceResNet()
    copy_teacher(student, teacher)
    run.place(teacher)
    run.place(student)

    def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        chips = run.batch([training_chip(photos, rng) for _ in range(BATCH)])
        with run.half_precision():
            hints, wanted = teacher.inner_and_final(chips)
            outputs = student.block_outputs(chips)
        embedding = unexplained(student.head(outputs[-1].flatten(1).float()), wanted)
        stages = torch.stack(
            [unexplained(outputs[n], hints[MERGED_BLOCKS[n][-1]]) for n in (3, 5, 7)]
        )
        (embedding + (1.1 - done) * stages.sum()).backward()
        return {
            "embedding": embedding,
            "stage2": stages[0],
            "stage3": stages[1],
            "stage4": stages[2],
        }

    run.fit("face_embedder", student, optimizers(student, muon_lr=0.008, adam_lr=1e-3), step, steps)
    return student
