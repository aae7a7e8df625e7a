"""A measured figure, with its 95% interval and the level that chance gives."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binomtest


@dataclass(frozen=True)
class Figure:
    value: float
    low: float
    high: float
    chance: float


def share(successes: np.ndarray, chance: float) -> Figure:
    """With Clopper and Pearson's interval, which says something even with no successes."""
    interval = binomtest(int(successes.sum()), len(successes)).proportion_ci()
    return Figure(float(successes.mean()), float(interval.low), float(interval.high), float(chance))
