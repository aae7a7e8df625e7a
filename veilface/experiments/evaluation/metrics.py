"""Error rates from mated and non-mated scores, and their intervals. A score at the threshold matches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

RESAMPLES = 500


@dataclass(frozen=True)
class Curve:
    """FMR and FNMR at each threshold, as thresholds rise."""

    fmr: np.ndarray
    fnmr: np.ndarray

    def tmr_at(self, fmr: float) -> float:
        """The best true match rate among thresholds that keep FMR within the limit."""
        return float(1 - self.fnmr[self.fmr <= fmr * (1 + 1e-9)].min())

    def eer(self) -> float:
        nearest = np.abs(self.fmr - self.fnmr).argmin()
        return float(self.fmr[nearest] + self.fnmr[nearest]) / 2


def threshold_at(non_mated: np.ndarray, fmr: float) -> float:
    """The lowest threshold that keeps FMR within the limit."""
    if not len(non_mated):
        return np.inf
    place = -1 - int(fmr * (1 + 1e-9) * len(non_mated))
    return float(np.nextafter(np.partition(non_mated, place)[place], np.inf))


def ranks(scores: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """The place of each probe's own reference, or infinity if a capture was refused. Ties count against it."""
    own = scores[np.arange(len(scores)), subjects]
    return np.where(np.isnan(own), np.inf, (scores >= own[:, None]).sum(axis=1))


class Comparisons:
    """Scores with the subjects on each side, so that subjects can be weighted.

    NaN marks a refused capture. It is a miss when mated, and is left out when not.
    """

    def __init__(
        self, scores: np.ndarray, probe_subjects: np.ndarray, reference_subjects: np.ndarray
    ) -> None:
        """`scores` is probes x references, or a flat list with both subjects given for each score."""
        small = np.min_scalar_type(
            max(probe_subjects.max(), reference_subjects.max())
        )  # one is kept for each score
        probes = probe_subjects[:, None] if scores.ndim == 2 else probe_subjects
        probes, references = np.broadcast_arrays(
            probes.astype(small), reference_subjects.astype(small)
        )
        is_mated = probes == references
        is_non_mated = ~is_mated & ~np.isnan(scores)
        self.mated, self.non_mated = scores[is_mated], scores[is_non_mated]
        self._mated_subjects = probes[is_mated]
        self._non_mated_subjects = probes[is_non_mated], references[is_non_mated]
        # The curve turns only at mated scores, so those and the values just above them are the thresholds.
        values = np.unique(self.mated[~np.isnan(self.mated)])
        thresholds = np.r_[np.unique([values, np.nextafter(values, np.inf)]), np.inf]
        self._steps = len(thresholds) + 1
        self._mated_steps = np.searchsorted(
            thresholds, np.nan_to_num(self.mated, nan=-np.inf), side="right"
        )
        self._non_mated_steps = np.searchsorted(thresholds, self.non_mated, side="right")

    def threshold_at(self, fmr: float) -> float:
        return threshold_at(self.non_mated, fmr)

    def accepted_at(self, threshold: float) -> "Tally":
        """The mated comparisons that pass, for each subject."""
        return Tally.of(self.mated >= threshold, self._mated_subjects)

    def save(self, path: Path) -> None:
        """bob.measure's two columns: 1 for mated or -1, then the score."""
        with path.open("w") as file:
            for label, scores in [(1, self.mated), (-1, self.non_mated)]:
                for part in np.array_split(scores, len(scores) // 100_000 + 1):
                    file.write(f"{label} %.8f\n" * len(part) % tuple(part.tolist()))

    def curve(self, weights: np.ndarray | None = None) -> Curve:
        def share_below(steps: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
            counts = np.bincount(steps, weight, self._steps).cumsum()
            return counts[:-1] / counts[-1] if counts[-1] else np.ones(self._steps - 1)

        one, other = self._non_mated_subjects
        mated = None if weights is None else weights[self._mated_subjects]
        non_mated = None if weights is None else weights[one] * weights[other]
        return Curve(
            1 - share_below(self._non_mated_steps, non_mated), share_below(self._mated_steps, mated)
        )


@dataclass(frozen=True)
class Tally:
    """Events and attempts, for each subject or for each pair of subjects."""

    events: np.ndarray
    attempts: np.ndarray

    @classmethod
    def of(cls, events: np.ndarray, subjects: np.ndarray) -> "Tally":
        """From each attempt's outcome and subject."""
        return cls(np.bincount(subjects, events), np.bincount(subjects))

    def rate(self, weights: np.ndarray) -> float:
        weight = weights if self.events.ndim == 1 else np.outer(weights, weights)
        return float((self.events * weight).sum() / max((self.attempts * weight).sum(), 1))


def with_intervals(
    measure: Callable[[np.ndarray], dict[str, float]], people: Sequence[object], seed: int = 0
) -> dict[str, dict[str, float]]:
    """Each figure with its 95% interval. `people` says who each subject is; people are resampled whole."""
    names, person = np.unique([str(name) for name in people], return_inverse=True)
    draws = np.random.default_rng(seed).multinomial(
        len(names), np.full(len(names), 1 / len(names)), RESAMPLES
    )
    resampled, figures = [measure(drawn[person].astype(float)) for drawn in draws], {}
    for name, value in measure(np.ones(len(person))).items():
        low, high = np.quantile([figure[name] for figure in resampled], [0.025, 0.975]).tolist()
        figures[name] = {"value": round(value, 8), "low": round(low, 8), "high": round(high, 8)}
    return figures
