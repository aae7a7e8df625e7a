"""One scheme's gallery of the attacked people, and the judge of every attack on it."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from veilface.experiments.audit.figures import Figure, share
from veilface.experiments.audit.people import Cohort
from veilface.experiments.audit.schemes.scheme import Matcher, RecordKey, Scheme
from veilface.experiments.evaluation.metrics import Comparisons, ranks, rates_with_intervals
from veilface.fusion.code import CodeShape, join

FMRS = {"0.1%": 0.001, "0.05%": 0.0005, "0.01%": 0.0001}
ACCURACY_FMR = 0.001
TIMED = 30  # templates


@dataclass(frozen=True)
class Templates:
    values: np.ndarray
    keys: Sequence[RecordKey]

    @classmethod
    def of(
        cls, scheme: Scheme, codes: np.ndarray, rng: np.random.Generator, master: bytes | None
    ) -> "Templates":
        """Each with a fresh salt. Without a master key, each is in a gallery of its own."""
        keys = [RecordKey.new(rng, master) for _ in codes]
        values = [scheme.protect(code[None], key)[0] for code, key in zip(codes, keys, strict=True)]
        return cls(np.array(values), keys)

    def matchers(self, scheme: Scheme) -> list[Matcher]:
        return list(map(scheme.matcher, self.values, self.keys))


def comparisons(
    scheme: Scheme,
    stored: Templates,
    cohort: Cohort,
    rng: np.random.Generator,
    own_keys: bool = False,
) -> Comparisons:
    """With `own_keys`, an impostor brings another key, which flatters any keyed scheme."""
    probes, owners = cohort.probes()
    scores = np.full((len(probes), len(cohort)), np.nan, np.float32)
    for subject, (template, key) in enumerate(zip(stored.values, stored.keys, strict=True)):
        is_mated = owners == subject
        match = scheme.matcher(template, key)
        scores[is_mated, subject] = match(probes[is_mated])
        if own_keys:
            match = scheme.matcher(template, RecordKey.new(rng))
        scores[~is_mated, subject] = match(probes[~is_mated])
    return Comparisons(scores, owners, np.arange(len(cohort)))


def tuned(scheme: Scheme, cohort: Cohort, rng: np.random.Generator) -> Scheme:
    """The first of its candidates with the best TMR at FMR 0.1%."""
    enrolled = cohort.sample(0)

    def accuracy(candidate: Scheme) -> float:
        stored = Templates.of(candidate, enrolled, rng, rng.bytes(32))
        return comparisons(candidate, stored, cohort, rng).curve().tmr_at(ACCURACY_FMR)

    probes, owners = cohort.probes()
    candidates = scheme.candidates(np.stack([enrolled[owners], probes], axis=1))
    return max(candidates, key=accuracy) if len(candidates) > 1 else candidates[0]


def as_codes(guesses: np.ndarray, shape: CodeShape) -> np.ndarray:
    """Scales each half as a code's is. A guess of zeros stands for no guess."""
    return join(*shape.halves(guesses + 1e-9))


class Target:
    """A scheme's gallery of a cohort.

    Attributes:
        codes: The enrolled codes, and `stored` their templates.
        matchers: One for each subject: of the stored template ("same sample"), and of another
            sample's in another gallery ("another sample").
        thresholds: For each of FMRS.
    """

    def __init__(self, scheme: Scheme, cohort: Cohort, rng: np.random.Generator) -> None:
        self.scheme = scheme
        self.cohort = cohort
        self.shape = cohort.shape
        self.rng = rng
        self.master = rng.bytes(32)
        self.codes = cohort.sample(0)
        self.stored = self.enrol(self.codes)
        self._other_codes = cohort.sample(1)
        elsewhere = Templates.of(scheme, self._other_codes, rng, rng.bytes(32))
        self.matchers = {
            "same sample": self.stored.matchers(scheme),
            "another sample": elsewhere.matchers(scheme),
        }
        self._system = comparisons(scheme, self.stored, cohort, rng)
        self.thresholds = {label: self._system.threshold_at(fmr) for label, fmr in FMRS.items()}

    def enrol(self, codes: np.ndarray) -> Templates:
        """New templates under this gallery's key."""
        return Templates.of(self.scheme, codes, self.rng, self.master)

    def accuracy(self) -> dict[str, Figure]:
        """TMR at FMR 0.1%, with impostors under the "same key" and under their "own keys"."""
        systems = {"same key": self._system}
        if not self.scheme.keyless:
            systems["own keys"] = comparisons(
                self.scheme, self.stored, self.cohort, self.rng, own_keys=True
            )
        tallies = {}
        for name, system in systems.items():
            tallies[name] = system.accepted_at(system.threshold_at(ACCURACY_FMR))
        rates = rates_with_intervals(tallies, [subject.person for subject in self.cohort.subjects])
        return {name: Figure(**rate, chance=ACCURACY_FMR) for name, rate in rates.items()}

    def cost(self) -> dict[str, float]:
        """Medians, for one template."""
        costs = defaultdict(list)
        for code, key in zip(self.codes[:TIMED, None], self.stored.keys, strict=False):
            start = time.perf_counter()
            template = self.scheme.protect(code, key)[0]
            protected = time.perf_counter()
            self.scheme.matcher(template, key)(code)
            costs["match_ms"].append(1000 * (time.perf_counter() - protected))
            costs["protect_ms"].append(1000 * (protected - start))
            costs["bytes"].append(self.scheme.size(template))
        return {name: round(float(np.median(values)), 3) for name, values in costs.items()}

    def scores(self, codes: np.ndarray, sample: str) -> np.ndarray:
        """Of one guess at each of the first subjects. A code with NaN is no guess."""
        scores = np.full(len(codes), np.nan, np.float32)
        for subject, code in enumerate(codes):
            if not np.isnan(code).any():
                scores[subject] = self.matchers[sample][subject](code[None])[0]
        return scores

    def iamr(self, codes: np.ndarray, sample: str) -> dict[str, Figure]:
        """The inversion attack match rate: the share of guesses that pass, at each of FMRS."""
        return passing(self.scores(codes, sample), self.thresholds)

    def named(self, guesses: np.ndarray) -> Figure:
        """Re-identification: each guess searches one other face and eye of every subject."""
        scores = as_codes(guesses, self.shape) @ self._other_codes.T
        is_first = ranks(scores, np.arange(len(guesses))) == 1
        return share(is_first, chance=1 / len(self.cohort))

    def judge(self, guesses: np.ndarray) -> dict[str, Any]:
        """Re-identification, and IAMR against each sample."""
        codes = as_codes(guesses, self.shape)
        return {
            "named": self.named(guesses),
            "iamr": {sample: self.iamr(codes, sample) for sample in self.matchers},
        }


def passing(scores: np.ndarray, thresholds: dict[str, float]) -> dict[str, Figure]:
    """The share of the scores that reach the threshold for each of FMRS."""
    return {label: share(scores >= thresholds[label], fmr) for label, fmr in FMRS.items()}
