"""Trains the iris ResNet-18 to tell irises apart, also when both captures have the same fault."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilface.errors import VeilfaceError
from veilface.iris.recipes.faults import FRAME, IRIS_FAULTS, framed
from veilface.iris.recipes.identities import Identities
from veilface.iris.render import iris_texture, render_eye
from veilface.iris.resnet import IrisResNet
from veilface.iris.segment import Circle, segment
from veilface.iris.unwrap import IrisInput, Strip, unwrap
from veilface.plumbing.network import Network
from veilface.plumbing.progress import track
from veilface.training.augment import degrade, pick
from veilface.training.faults import Change, draw_fault
from veilface.training.loop import Run
from veilface.training.optimizer import optimizers

IDENTITIES = 80  # in a batch, two views of each
COHORT = 14  # different eyes with the same fault
COHORTS = 3  # in a batch
MOST_COHORTS = 800
TEMPERATURE = 0.08
INPUT = IrisInput()


def _nudged(circle: Circle, error: float, rng: np.random.Generator) -> Circle:
    return Circle(circle.centre + rng.normal(0, error, 2), circle.radius + rng.normal(0, error))


def _strips(
    segmenter: Network, captures: Iterable[np.ndarray], rng: np.random.Generator
) -> list[Strip]:
    """Each capture of one eye as it is, and as worse cameras and boundaries would give it."""
    strips = []
    for eye in captures:
        if not (found := segment(segmenter, eye)):
            continue
        strips.append(unwrap(eye, found, INPUT))
        unit = found.iris.radius / 100
        for _ in range(4):
            pupil = _nudged(found.pupil, 0.4 * unit, rng)
            iris = _nudged(found.iris, unit, rng)
            worse = degrade(eye, rng, blur=2.5 * unit, noise=8)
            strips.append(unwrap(worse, replace(found, pupil=pupil, iris=iris), INPUT))
    return strips


def rendered_captures(rng: np.random.Generator) -> list[np.ndarray]:
    """Three captures of a new eye."""
    texture = iris_texture(rng)
    return [render_eye(texture, rng, (200, 240), (120, 100), 80).pixels for _ in range(3)]


def _cohort(
    segmenter: Network, eyes: Sequence[Sequence[np.ndarray]], rng: np.random.Generator
) -> list[np.ndarray]:
    """The textures of different eyes with one fault."""
    kind = pick(list(IRIS_FAULTS.values()), rng)
    fault: Change = draw_fault(kind, rng, rng.uniform(0, 0.8), FRAME)
    textures = []
    for number in rng.permutation(len(eyes))[:COHORT]:
        mirrored_or_not = pick(eyes[number], rng)[:, :: rng.choice([1, -1])]
        eye = fault(np.ascontiguousarray(mirrored_or_not))
        if found := segment(segmenter, eye):
            textures.append(unwrap(eye, found, INPUT).texture())
    return textures


def _likeness(codes: Tensor) -> Tensor:
    """How far the scores among strangers' codes lie above zero, with most weight on the highest."""
    one, other = torch.triu_indices(len(codes), len(codes), 1)
    scores = (codes[one] * codes[other]).sum(1)
    return TEMPERATURE * (torch.logsumexp(scores / TEMPERATURE, 0) - np.log(len(scores)))


def train_iris_embedder(
    eyes: Sequence[Sequence[np.ndarray]], segmenter: Network, run: Run, steps: int
) -> IrisResNet:
    """`eyes` holds the grey captures of each eye."""
    rng = np.random.default_rng(run.seed)
    eyes = [*eyes, *(rendered_captures(rng) for _ in range(len(eyes) // 4))]
    unwrapped = [_strips(segmenter, captures, rng) for captures in track(eyes, "Unwrapping eyes")]
    if not any(unwrapped):
        raise VeilfaceError("The segmenter finds no iris in these eyes. Train it for more steps.")
    identities = Identities([strips for strips in unwrapped if strips])
    squares = [own for captures in eyes if (own := framed(segmenter, captures))]
    wanted = range(min(MOST_COHORTS, 4 * steps))
    drawn = [_cohort(segmenter, squares, rng) for _ in track(wanted, "Spoiling eyes")]
    cohorts = [cohort for cohort in drawn if len(cohort) > 1]
    network = IrisResNet()
    run.place(network)

    def step(rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        views = [view for _ in range(IDENTITIES) for view in identities.pair(rng)]
        spoiled = [pick(cohorts, rng) for _ in range(COHORTS)]
        for cohort in spoiled:
            views += list(np.roll(cohort, rng.integers(-3, 4), axis=2)[..., :: rng.choice([1, -1])])
        with run.half_precision():
            embeddings = network(run.batch(views))
        sizes = [2 * IDENTITIES, *map(len, spoiled)]
        codes, *poor_codes = functional.normalize(embeddings.float()).split(sizes)
        scores = (codes @ codes.T).fill_diagonal_(-1)
        mates = torch.arange(len(codes), device=run.device) ^ 1
        contrast = functional.cross_entropy(scores / TEMPERATURE, mates)
        mated = scores.gather(1, mates[:, None]).mean()
        poor = torch.stack([_likeness(cohort) for cohort in poor_codes]).mean()
        (contrast + 1.5 * poor - mated).backward()
        return {"contrast": contrast, "mated": mated, "poor": poor}

    run.fit("iris_embedder", network, optimizers(network, muon_lr=0.03, adam_lr=5e-3), step, steps)
    return network
