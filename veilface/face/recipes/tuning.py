"""Tunes the face network against strangers of the same group, with the same fault in their photos.

The teacher goes on teaching meanwhile. Most of the photos have no second one of the same person,
and without the teacher the network would tell them apart by light and background.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from veilface.face.align import CHIP_SIZE, FaceInput
from veilface.face.recipes.embedder import MERGED_BLOCKS, jittered_chip, training_chip, unexplained
from veilface.face.recipes.faults import FACE_FAULTS, frame_of
from veilface.face.recipes.labels import LabelledPhoto
from veilface.face.recipes.teacher import Teacher
from veilface.face.resnet import TunedFaceResNet
from veilface.training.augment import degrade, pick, sometimes_grey
from veilface.training.centring import soft_match_rate, soft_miss_rate
from veilface.training.data import Shot, balanced_weights, mates, members
from veilface.training.faults import Change, draw_fault
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers

PAIRS = 12  # of two photos of one person, in a batch
STRANGERS = 16  # of one group, each seen twice
BLENDS = 16  # for the teacher's sake alone
MOST_STARTING_PHOTOS = 8000
MOST_SEVERITY = 0.45  # of a fault; photos much worse than that are refused
MISS_THRESHOLD = 0.4
MATCH_THRESHOLD = 0.22


def _some_fault(rng: np.random.Generator, chance: float) -> Change:
    if rng.random() >= chance:
        return lambda chip: chip
    kind = pick(list(FACE_FAULTS.values()), rng)
    return draw_fault(kind, rng, rng.uniform(0, MOST_SEVERITY), frame_of(CHIP_SIZE))


def _view(photo: LabelledPhoto, rng: np.random.Generator) -> np.ndarray:
    return sometimes_grey(degrade(jittered_chip(photo, rng), rng, blur=1.2, noise=0), rng, 0.05)


@torch.no_grad()
def _start_head(
    network: TunedFaceResNet, photos: Sequence[LabelledPhoto], weights: np.ndarray, run: Run
) -> None:
    rng = np.random.default_rng(run.seed)
    chosen = rng.permutation(len(photos))[:MOST_STARTING_PHOTOS]
    found = []
    for part in np.array_split(chosen, len(chosen) // 32 + 1):
        chips = [FaceInput().crop(photos[n].pixels, photos[n].faces[0]) for n in part]
        with run.half_precision():
            found.append(network.resnet(run.batch(chips)).float())
    embeddings = torch.cat(found)
    mean = np.average(embeddings.cpu().numpy(), axis=0, weights=weights[chosen])
    network.mean.copy_(torch.from_numpy(mean))
    network.centring.start_from(network.normalised(embeddings), weights[chosen], rng)


def tune_face_embedder(
    network: TunedFaceResNet,
    photos: Sequence[LabelledPhoto],
    shots: Sequence[Shot],
    run: Run,
    steps: int,
) -> None:
    """`shots` says who is in each photo. The network's ResNet is already distilled."""
    teacher = Teacher()
    run.place(teacher)
    run.place(network)
    _start_head(network, photos, balanced_weights(shots), run)
    people = mates(shots)
    shares = np.array([min(len(own) - 1, 4) for own in people], float)
    groups = list(members(shots).values())
    sizes = np.array([len(group) for group in groups]) ** 0.5

    def batch(rng: np.random.Generator) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """What the teacher sees, and what the student sees: that with faults, then second views."""
        chosen = rng.choice(len(people), PAIRS, p=shares / shares.sum())
        pairs = np.concatenate([rng.permutation(people[person])[:2] for person in chosen])
        group = groups[rng.choice(len(groups), p=sizes / sizes.sum())]
        strangers = rng.choice(group, STRANGERS, replace=len(group) < STRANGERS)
        paired = [_view(photos[n], rng) for n in pairs]
        first_views = [_view(photos[n], rng) for n in strangers]
        second_views = [_view(photos[n], rng) for n in strangers]
        blends = [training_chip(photos, rng) for _ in range(BLENDS)]
        shared_fault = _some_fault(rng, 0.35)
        seen = [_some_fault(rng, 0.1)(chip) for chip in paired] + blends
        seen += [shared_fault(chip) for chip in first_views + second_views]
        return paired + blends + first_views, seen

    def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        clean, seen = batch(rng)
        with run.half_precision():
            hints, wanted = teacher.inner_and_final(run.batch(clean))
            outputs = network.resnet.block_outputs(run.batch(seen))
        embeddings = network.resnet.head(outputs[-1].flatten(1).float())
        taught = unexplained(embeddings[: len(clean)], wanted)
        stages = [
            unexplained(outputs[n][: len(clean)], hints[MERGED_BLOCKS[n][-1]]) for n in (5, 7)
        ]

        codes = network.centring(network.normalised(embeddings))
        paired, _, first, second = codes.split([2 * PAIRS, BLENDS, STRANGERS, STRANGERS])
        missed = soft_miss_rate(paired[0::2], paired[1::2], MISS_THRESHOLD)
        unsteady = 1 - (first * second).sum(1).mean()
        squares = first @ second.T, paired[0::2] @ paired[1::2].T
        in_group, among_pairs = (soft_match_rate(s, MATCH_THRESHOLD) for s in squares)
        matching = missed + 0.3 * unsteady + in_group + among_pairs
        (taught + 0.3 * sum(stages) + 0.2 * matching).backward()
        return {"taught": taught, "missed": missed, "unsteady": unsteady, "in_group": in_group}

    head = torch.optim.Adam(network.centring.parameters(), 6e-4)
    body = optimizers(network.resnet, muon_lr=0.0025, adam_lr=2e-4)
    run.fit("face_tuning", network, [*body, head], step, steps)
