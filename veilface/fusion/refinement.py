"""Moves a centring's keys until every group's strangers pass alike. Needs the `train` extra."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilface.fusion.centring import LocalCentring
from veilface.fusion.fitting import with_mean_centres
from veilface.plumbing.progress import track
from veilface.training.centring import soft_match_rate, soft_miss_rate
from veilface.training.clusters import NEARNESS

PAIRS = 256
STRANGERS = 64  # of each group, in a step
COHORTS = 12
MISS_THRESHOLD = 0.35
MATCH_THRESHOLD = 0.25


def refine(
    start: LocalCentring,
    codes: np.ndarray,
    weights: np.ndarray,
    people: np.ndarray,
    mates: Sequence[np.ndarray],
    groups: Sequence[np.ndarray],
    cohorts: Sequence[np.ndarray],
    steps: int,
    rng: np.random.Generator,
) -> LocalCentring:
    """Each centre stays the mean of the codes near its key.

    `mates`, `groups` and `cohorts` hold places in `codes`: of one identity, of one group, and of
    strangers with one fault.
    """
    vectors = torch.tensor(codes)
    weighting = torch.tensor(weights, dtype=torch.float32)[:, None]
    keys = torch.tensor(start.keys / NEARNESS, requires_grad=True)
    whitening = torch.tensor(start.whitening, requires_grad=True)
    optimizer = torch.optim.Adam([keys, whitening], 3e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    pair_chances = np.array([min(len(own) - 1, 4) for own in mates], float)

    def match_rate(centred: Tensor, places: np.ndarray) -> Tensor:
        chosen = centred[rng.permutation(places)[:STRANGERS]]
        return soft_match_rate(chosen @ chosen.T, MATCH_THRESHOLD)

    for _ in track(range(steps), "Refining the centring"):
        nearness = (NEARNESS * vectors @ keys.T).softmax(1)
        shares = nearness * weighting
        centres = shares.T @ vectors / shares.sum(0)[:, None]
        centred = functional.normalize((vectors - nearness @ centres) @ whitening)

        chosen = rng.choice(len(mates), PAIRS, p=pair_chances / pair_chances.sum())
        one, other = np.array([rng.permutation(mates[person])[:2] for person in chosen]).T
        missed = soft_miss_rate(centred[one], centred[other], MISS_THRESHOLD)
        in_groups = torch.stack([match_rate(centred, group) for group in groups])
        some_cohorts = [cohorts[n] for n in rng.integers(len(cohorts), size=COHORTS)]
        in_cohorts = torch.stack([match_rate(centred, cohort) for cohort in some_cohorts])
        optimizer.zero_grad()
        (missed + 20 * in_groups.square().mean() + in_cohorts.mean()).backward()
        optimizer.step()
        schedule.step()

    refined = with_mean_centres(NEARNESS * keys.detach().numpy(), codes, weights, people)
    return LocalCentring(refined.keys, refined.centres, whitening.detach().numpy())
