"""Teaches the face inspector how much of its code each fault takes from a photo."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilface.face.align import CHIP_SIZE, FaceInput
from veilface.face.locate import Face, find_faces
from veilface.face.quality import BORDER, INSPECTED_SIZE, inspected_view
from veilface.face.recipes.faults import FACE_FAULTS, frame_of
from veilface.face.recipes.labels import LabelledPhoto
from veilface.face.resnet import FaceResNet
from veilface.plumbing.network import Network
from veilface.plumbing.progress import track
from veilface.plumbing.quality import INSPECTED_PARTS
from veilface.training.augment import clutter, degrade, pick, random_part
from veilface.training.centring import CentringLayer
from veilface.training.faults import draw_fault
from veilface.training.inspector import Inspector, kept_by_part
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers

BATCH = 96
EXAMPLES_PER_STEP = 16
FAULTS_PER_PHOTO = 4

Example = tuple[np.ndarray, np.ndarray]  # a view, and the estimates for it; the last is uprightness


def _small(chip: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(chip, cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (INSPECTED_SIZE, INSPECTED_SIZE), interpolation=cv2.INTER_LINEAR)


def _some_photo(photos: Sequence[LabelledPhoto], rng: np.random.Generator) -> LabelledPhoto:
    """Now and then cut close around the face, as for an identity card."""
    photo = pick(photos, rng)
    if rng.random() > 0.25:
        return photo
    face = Face(photo.faces[0], confidence=1)
    before, after = rng.uniform(0.3, 0.6, (2, 2)) * face.side
    left, top = (face.centre - before).clip(0).astype(int)
    right, bottom = (face.centre + after + [0, 0.15 * face.side]).astype(int)
    return LabelledPhoto(photo.pixels[top:bottom, left:right], photo.faces - [left, top])


@torch.no_grad()
def _spoiled(
    photos: Sequence[LabelledPhoto], embedder: FaceResNet, run: Run, count: int
) -> list[Example]:
    rng = np.random.default_rng(run.seed)
    views, parts, embeddings = list[np.ndarray](), [], []
    for _ in track(range(count // FAULTS_PER_PHOTO + 1), "Spoiling faces"):
        photo = _some_photo(photos, rng)
        clean = FaceInput().crop(photo.pixels, photo.faces[0], BORDER)
        kinds = [pick(list(FACE_FAULTS.values()), rng) for _ in range(FAULTS_PER_PHOTO)]
        chips = [draw_fault(k, rng, rng.random(), frame_of(CHIP_SIZE))(clean) for k in kinds]
        views += map(_small, chips)
        parts += [kind.part for kind in kinds]
        with run.half_precision():
            embeddings.append(embedder(run.batch([clean, *chips])).float().cpu())

    by_photo = torch.stack(embeddings)
    vectors = functional.normalize(by_photo - by_photo[:, 0].mean(0), dim=-1)
    centring = CentringLayer(vectors.shape[-1], min(64, len(vectors) // 4), outputs=50)
    centring.start_from(vectors[:, 0], np.ones(len(vectors)), rng)
    codes = centring(vectors)
    cosines = (codes[:, 1:] * codes[:, :1]).sum(-1).flatten().tolist()
    targets = [np.r_[kept_by_part(*pair), 1] for pair in zip(parts, cosines, strict=True)]
    return list(zip(views, targets, strict=True))


def _false_faces(
    photos: Sequence[LabelledPhoto], locator: Network, rng: np.random.Generator, count: int
) -> list[np.ndarray]:
    """What the locator takes for an upright face in photos that are sideways or upside down."""
    views = []
    for _ in track(range(count), "Turning photos"):
        turned = np.ascontiguousarray(np.rot90(pick(photos, rng).pixels, int(rng.integers(1, 4))))
        views += [inspected_view(turned, face.landmarks) for face in find_faces(locator, turned)]
    return views


def train_face_inspector(
    photos: Sequence[LabelledPhoto], locator: Network, embedder: FaceResNet, run: Run, steps: int
) -> Inspector:
    run.place(embedder)
    spoiled = _spoiled(photos, embedder, run, EXAMPLES_PER_STEP * steps)
    false_faces = _false_faces(photos, locator, np.random.default_rng(run.seed), steps)
    network = Inspector(INSPECTED_SIZE, estimates=len(INSPECTED_PARTS) + 1)
    run.place(network)

    def clean(rng: np.random.Generator) -> np.ndarray:
        photo = _some_photo(photos, rng)
        landmarks = photo.faces[0] + rng.normal(0, 0.5, (5, 2))
        return degrade(inspected_view(photo.pixels, landmarks), rng, blur=0.4, noise=3)

    def not_upright(rng: np.random.Generator) -> np.ndarray:
        kind = rng.random()
        if kind < 0.5 and false_faces:
            return degrade(pick(false_faces, rng), rng, blur=1, noise=4)
        if kind < 0.9:
            return random_part(
                np.rot90(clean(rng), int(rng.integers(1, 4))).copy(), rng, INSPECTED_SIZE, 0.7, 1.2
            )
        return clutter(rng, INSPECTED_SIZE)

    def example(rng: np.random.Generator) -> Example:
        kind = rng.random()
        if kind < 0.62:
            return pick(spoiled, rng)
        if kind < 0.92:
            return clean(rng), np.r_[kept_by_part(None), 1]
        return not_upright(rng), np.r_[kept_by_part(None), 0]

    def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        examples = [example(rng) for _ in range(BATCH)]
        views = [view[:, :: rng.choice([1, -1])] for view, _ in examples]
        wanted = torch.tensor(np.stack([target for _, target in examples])).float().to(run.device)
        with run.half_precision():
            logits = network.logits(run.batch(views))
        loss = functional.binary_cross_entropy_with_logits(logits, wanted)
        loss.backward()
        return {"loss": loss, "error": (logits.sigmoid() - wanted).abs().sum(1).mean()}

    run.fit("face_inspector", network, optimizers(network, 0.02, 4e-3), step, steps)
    return network
