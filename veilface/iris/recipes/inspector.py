"""Teaches the iris inspector how an eye is turned, and how much of its code each fault takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilface.errors import VeilfaceError
from veilface.iris.pose import Pose, transformed, turning
from veilface.iris.quality import INSPECTED_RADII, INSPECTED_SIZE
from veilface.iris.recipes.faults import FRAME, IRIS_FAULTS, drawn_eye, framed
from veilface.iris.render import iris_texture, render_eye
from veilface.iris.segment import Circle, segment
from veilface.iris.unwrap import IrisInput, unwrap
from veilface.plumbing.network import Network, run_on
from veilface.plumbing.progress import track
from veilface.plumbing.quality import INSPECTED_PARTS
from veilface.training.augment import degrade, pick
from veilface.training.faults import draw_fault
from veilface.training.inspector import Inspector, kept_by_part
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers

BATCH = 64
EXAMPLES_PER_STEP = 4
MOST_DEGREES_OFF_AXIS = 52
MIDDLE = Circle(np.full(2, (FRAME.size - 1) / 2), FRAME.radius)


@dataclass(frozen=True)
class Example:
    eye: np.ndarray  # upright and frontal
    iris: Circle  # as the segmenter finds it
    kept: np.ndarray


def _rendered(rng: np.random.Generator) -> np.ndarray:
    shape = FRAME.size, FRAME.size
    centre = FRAME.size / 2, FRAME.size / 2
    openness = min(1, rng.uniform(0.8, 1.4))
    has_glasses = rng.random() < 0.15
    return render_eye(
        iris_texture(rng), rng, shape, centre, FRAME.radius, openness, has_glasses
    ).pixels


def _spoiled(
    squares: Sequence[np.ndarray], segmenter: Network, embedder: Network, rng: np.random.Generator
) -> Iterator[Example]:
    """Four faults of one eye, through the real segmenter, whose errors are part of their cost."""

    def code_and_iris(eye: np.ndarray) -> tuple[np.ndarray, Circle] | None:
        if not (found := segment(segmenter, eye)):
            return None
        embedding = run_on(embedder, unwrap(eye, found, IrisInput()).texture())
        return embedding / np.linalg.norm(embedding), found.iris

    eye = degrade(pick(squares, rng), rng, blur=0.8, noise=2)
    if not (clean := code_and_iris(eye)):
        return
    for _ in range(4):
        kind = pick(list(IRIS_FAULTS.values()), rng)
        poor_eye = draw_fault(kind, rng, rng.random(), FRAME)(eye)
        if poor := code_and_iris(poor_eye):
            yield Example(poor_eye, poor[1], kept_by_part(kind.part, float(poor[0] @ clean[0])))


def _some_pose(rng: np.random.Generator) -> Pose:
    quarters = rng.choice(4, p=[0.76, 0.06, 0.12, 0.06])
    tilt = np.radians(90 * quarters + rng.choice([0, rng.uniform(-35, 35)], p=[0.25, 0.75]))
    off_axis = np.radians(MOST_DEGREES_OFF_AXIS * rng.choice([0, rng.random() ** 0.5]))
    return Pose(tilt, -np.log(np.cos(off_axis)), rng.uniform(0, np.pi))


def _with_frame_edges(view: np.ndarray, angle: float, rng: np.random.Generator) -> np.ndarray:
    """As if the camera's frame ended nearby: at any angle, so that it is no clue to the tilt."""
    middle = (INSPECTED_SIZE - 1) / 2
    points = np.indices(view.shape)[::-1].transpose(1, 2, 0) - middle
    before, after = rng.uniform(0.65, 1.3, (2, 2)) * middle
    inside = (points @ turning(angle)).clip(-before, after) @ turning(angle).T + middle
    x, y = inside.astype(np.float32).transpose(2, 0, 1)
    if rng.random() < 0.25:
        return np.where(np.hypot(*(inside - middle - points).T).T < 0.5, view, rng.integers(256))
    return cv2.remap(view, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _posed(example: Example, pose: Pose, rng: np.random.Generator) -> np.ndarray:
    radius = example.iris.radius * rng.normal(1, 0.02 + 0.15 * pose.squeeze)
    centre = example.iris.centre + rng.normal(0, 0.02 * radius, 2)
    scale = INSPECTED_SIZE / (INSPECTED_RADII * radius)
    linear = scale * pose.matrix() * [rng.choice([1, -1]), 1]
    view = transformed(example.eye, Circle(centre, radius), linear, INSPECTED_SIZE)
    if rng.random() < 0.5:
        view = _with_frame_edges(view, rng.choice([0, rng.normal(0, 0.4)]), rng)
    return view.astype(np.uint8)


def train_iris_inspector(
    eyes: Sequence[np.ndarray],
    portrait_eyes: Sequence[np.ndarray],
    segmenter: Network,
    embedder: Network,
    run: Run,
    steps: int,
) -> Inspector:
    """`portrait_eyes` are grey, cut from ordinary photos and enlarged to FRAME."""
    rng = np.random.default_rng(run.seed)
    real = framed(segmenter, eyes)
    if not real:
        raise VeilfaceError("The segmenter finds no iris in these eyes. Train it for more steps.")
    rendered = [_rendered(rng) for _ in track(range(min(steps, 1200)), "Rendering eyes")]
    spoiled = list[Example]()
    for _ in track(range(EXAMPLES_PER_STEP * steps // 4 + 4), "Spoiling eyes"):
        spoiled += _spoiled(real if rng.random() < 0.7 else rendered, segmenter, embedder, rng)
    network = Inspector(INSPECTED_SIZE, estimates=len(INSPECTED_PARTS), free=4)
    run.place(network)

    def example(rng: np.random.Generator) -> Example:
        kind = rng.random()
        if kind < 0.5:
            return pick(spoiled, rng)
        if kind < 0.53:
            return Example(drawn_eye(rng), MIDDLE, kept_by_part("fidelity", 0))
        if kind < 0.57:
            enlarged = degrade(pick(portrait_eyes, rng), rng, blur=1, noise=12)
            return Example(enlarged, MIDDLE, kept_by_part("sharpness", 0))
        eye = degrade(pick(real if kind < 0.83 else rendered, rng), rng, blur=0.8, noise=3)
        return Example(eye, MIDDLE, kept_by_part(None))

    def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        examples = [example(rng) for _ in range(BATCH)]
        poses = [_some_pose(rng) for _ in examples]
        views = [_posed(*pair, rng) for pair in zip(examples, poses, strict=True)]
        kept = torch.from_numpy(np.stack([e.kept for e in examples])).to(run.device)
        turned = torch.from_numpy(np.stack([pose.outputs() for pose in poses])).to(run.device)
        with run.half_precision():
            logits = network.logits(run.batch(views))
        estimates, outputs = logits.split([len(INSPECTED_PARTS), 4], dim=1)
        judging = functional.binary_cross_entropy_with_logits(estimates, kept)
        errors = functional.smooth_l1_loss(outputs, turned, reduction="none", beta=0.1)
        errors = errors * kept.amin(1, keepdim=True)  # the pose of a useless capture matters little
        tilt, squeeze = errors[:, :2].mean(), errors[:, 2:].mean()
        (4 * judging + tilt + squeeze).backward()
        return {"judging": judging, "tilt": tilt, "squeeze": squeeze}

    run.fit("iris_inspector", network, optimizers(network, 0.02, 4e-3), step, steps)
    return network
