"""Teaches the face locator dlib's landmarks, and then to pass over what only looks like a face."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilface.face.locate import CLOSE_UP_SIZE as SIZE
from veilface.face.locate import CLOSE_UP_TEMPLATE, OFFSET_UNIT, Face, cell_centres, find_faces
from veilface.face.recipes.labels import LabelledPhoto
from veilface.iris.render import iris_texture, render_eye
from veilface.plumbing.geometry import move, similarity, view, warp
from veilface.plumbing.progress import track
from veilface.training.augment import clutter, degrade, pick, random_part
from veilface.training.export import as_network
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers
from veilface.training.unet import UNet

BATCH = 64
NO_FACES = np.empty((0, 5, 2))
MIRRORED_ORDER = [2, 3, 0, 1, 4]


def _scene(photo: LabelledPhoto, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A close-up or a wider view of a photo, and the landmarks in it."""
    if rng.random() < 0.45:
        centre = rng.normal(SIZE / 2, 3, 2)
        jitter = view(centre, SIZE * rng.normal(1, 0.07), SIZE, rng.normal(0, 5))
    else:
        zoom = np.exp(rng.uniform(np.log(0.2), np.log(1.9)))
        jitter = view(np.full(2, SIZE / 2), SIZE / zoom, SIZE, rng.normal(0, 13))
        jitter[:, 2] += rng.uniform(-1, 1, 2) * (40 - 14 * zoom)
    matrix = similarity(photo.faces[0], move(CLOSE_UP_TEMPLATE, jitter))
    grey = degrade(cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY), rng, blur=2, noise=0)
    picture = warp(grey, matrix, SIZE)
    faces = move(photo.faces, matrix)
    if rng.random() < 0.5:
        picture = np.where(warp(np.ones_like(grey), matrix, SIZE), picture, clutter(rng, SIZE))
    if rng.random() < 0.5:
        return picture[:, ::-1], (faces * [-1, 1] + [SIZE - 1, 0])[:, MIRRORED_ORDER]
    return picture, faces


def _faceless(photo: LabelledPhoto, eye: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    match rng.integers(4):
        case 0:
            return clutter(rng, SIZE)
        case 1:
            return random_part(eye, rng, SIZE, 0.1, 2)
    # A band above or below the face, mirrored out to fill the picture.
    grey = cv2.cvtColor(photo.pixels, cv2.COLOR_RGB2GRAY)
    depth = len(grey) // 4
    band = grey[:depth] if rng.random() < 0.5 else grey[-depth:]
    return random_part(band, rng, SIZE, 0.3, 1.5)


def _look_alikes(
    network: UNet, eyes: Sequence[np.ndarray], rng: np.random.Generator, count: int
) -> list[np.ndarray]:
    """The close-ups that the network's own search asks for in pictures with no face."""
    found = []
    look = as_network(network)

    def recording(batch: np.ndarray) -> np.ndarray:
        if batch.shape[-1] == SIZE:
            found.append(batch[0, 0].astype(np.uint8))
        return look(batch)

    for _ in track(range(count), "Finding look-alikes"):
        if rng.random() < 0.3:
            picture = clutter(rng, 256)
        else:
            picture = random_part(pick(eyes, rng), rng, 256, 0.5, 1.3)
        picture = degrade(picture, rng, blur=2, noise=30)
        find_faces(recording, cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB))
    return found


def _targets(faces: np.ndarray) -> np.ndarray:
    """For each cell: is it on a face, does that count, the face's side, and landmarks' offsets."""
    cells = cell_centres(SIZE)
    targets = np.zeros((len(cells), 13), np.float32)
    targets[:, 1:3] = 1
    for landmarks in faces[::-1]:
        face = Face(landmarks, 1)
        distance = np.linalg.norm(cells - face.centre, axis=1) / max(6, 0.13 * face.side)
        targets[distance < 1.7, 1] = 0
        on_face = distance < 1
        targets[on_face, :3] = 1, 1, face.side
        targets[on_face, 3:] = (landmarks - cells[on_face, None]).reshape(-1, 10)
    return targets


def train_face_locator(
    photos: Sequence[LabelledPhoto], eyes: Sequence[np.ndarray], run: Run, steps: int
) -> UNet:
    network = UNet(outputs=11, levels=2)
    network.head.state_dict()["bias"][0] = -3
    run.place(network)
    rng = np.random.default_rng(run.seed)
    look_alikes = list[np.ndarray]()
    hard = [photo for photo in photos if photo.is_hard]
    rendered = (
        render_eye(iris_texture(rng), rng, (240, 320), (160, 120), 55, rng.choice([0, 1, 1]))
        for _ in eyes
    )
    eyes = [*eyes, *(eye.pixels for eye in rendered)]

    def example(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        photo = pick(hard if hard and rng.random() < 0.06 else photos, rng)
        kind = rng.random()
        if kind < 0.12:
            return _faceless(photo, pick(eyes, rng), rng), NO_FACES
        if kind < 0.27 and look_alikes:
            look_alike = degrade(pick(look_alikes, rng), rng, blur=1, noise=0)
            return look_alike[:, :: rng.choice([1, -1])], NO_FACES
        return _scene(photo, rng)

    def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        pictures, faces = zip(*(example(rng) for _ in range(BATCH)), strict=True)
        targets = torch.from_numpy(np.stack([_targets(found) for found in faces])).to(run.device)
        on_face, counts, side = targets[..., :3].unbind(-1)
        output = network(run.batch(pictures)).flatten(2).transpose(1, 2)
        detection = functional.binary_cross_entropy_with_logits(
            output[..., 0], on_face, counts * (1 + on_face)
        )
        error = (output[..., 1:] * OFFSET_UNIT - targets[..., 3:]).abs().mean(-1) / side
        landmarks = (error * on_face / side).sum() / (on_face / side).sum()
        (detection + 2 * landmarks).backward()
        return {"detection": detection, "landmarks": landmarks}

    first_half = optimizers(network, muon_lr=0.04, adam_lr=8e-3)
    run.fit("face_locator_first", network, first_half, step, steps // 2)
    with torch.no_grad():
        look_alikes += _look_alikes(network, eyes, rng, steps // 2)
    second_half = optimizers(network, muon_lr=0.02, adam_lr=4e-3)
    run.fit("face_locator", network, second_half, step, steps - steps // 2)
    return network
