"""One scheme's gallery of the attacked people, with its thresholds, and the judge of every attack on it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from veilface.experiments.audit.figures import Figure, share
from veilface.experiments.audit.people import Cohort
from veilface.experiments.audit.schemes.scheme import RecordKey, Scheme
from veilface.experiments.evaluation.metrics import Comparisons, ranks, with_intervals
from veilface.fusion.code import halves, join

FMRS = {"0.1%": 0.001, "0.05%": 0.0005, "0.01%": 0.0001}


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
        return cls(
            np.array(
                [scheme.protect(code[None], key)[0] for code, key in zip(codes, keys, strict=True)]
            ),
            keys,
        )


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
        mated, others = owners == subject, owners != subject
        scores[mated, subject] = scheme.matcher(template, key)(probes[mated])
        scores[others, subject] = scheme.matcher(template, RecordKey.new(rng) if own_keys else key)(
            probes[others]
        )
    return Comparisons(scores, owners, np.arange(len(cohort)))


def tuned(scheme: Scheme, cohort: Cohort, rng: np.random.Generator) -> Scheme:
    """The first of its candidates with the best TMR at FMR 0.1%."""

    def accuracy(candidate: Scheme) -> float:
        stored = Templates.of(candidate, cohort.sample(0), rng, rng.bytes(32))
        return comparisons(candidate, stored, cohort, rng).curve().tmr_at(0.001)

    probes, owners = cohort.probes()
    candidates = scheme.candidates(np.stack([cohort.sample(0)[owners], probes], axis=1))
    return max(candidates, key=accuracy) if len(candidates) > 1 else candidates[0]


def as_codes(guesses: np.ndarray) -> np.ndarray:
    """A guess of zeros stands for no guess."""
    return join(*halves(guesses + 1e-9))


class Target:
    def __init__(self, scheme: Scheme, cohort: Cohort, rng: np.random.Generator) -> None:
        self.scheme, self.cohort, self.rng, self.master = scheme, cohort, rng, rng.bytes(32)
        self.stored = self.enrol(cohort.sample(0))
        # For IAMR: the stored templates, and templates of another sample in another gallery.
        both = {
            "same sample": self.stored,
            "another sample": Templates.of(scheme, cohort.sample(1), rng, rng.bytes(32)),
        }
        self.matchers = {
            name: list(map(scheme.matcher, own.values, own.keys)) for name, own in both.items()
        }
        self._system = comparisons(scheme, self.stored, cohort, rng)
        self.thresholds = {label: self._system.threshold_at(fmr) for label, fmr in FMRS.items()}

    def enrol(self, codes: np.ndarray) -> Templates:
        return Templates.of(self.scheme, codes, self.rng, self.master)

    def accuracy(self) -> dict[str, Figure]:
        """TMR at FMR 0.1%."""
        systems = {"same key": self._system}
        if not self.scheme.keyless:
            systems["own keys"] = comparisons(
                self.scheme, self.stored, self.cohort, self.rng, own_keys=True
            )
        tallies = {
            name: system.accepted_at(system.threshold_at(0.001)) for name, system in systems.items()
        }
        people = [subject.person for subject in self.cohort.subjects]
        found = with_intervals(
            lambda weights: {name: t.rate(weights) for name, t in tallies.items()}, people
        )
        return {name: Figure(**figure, chance=0.001) for name, figure in found.items()}

    def cost(self) -> dict[str, float]:
        """Medians, for one template."""
        rows = []
        for code, key in zip(self.cohort.sample(0)[:30, None], self.stored.keys, strict=False):
            start = time.perf_counter()
            template = self.scheme.protect(code, key)[0]
            made = time.perf_counter()
            self.scheme.matcher(template, key)(code)
            rows.append(
                (
                    1000 * (time.perf_counter() - made),
                    1000 * (made - start),
                    self.scheme.size(template),
                )
            )
        return dict(
            zip(
                ("match_ms", "protect_ms", "bytes"),
                np.median(rows, axis=0).round(3).tolist(),
                strict=True,
            )
        )

    def iamr(self, codes: np.ndarray, sample: str) -> dict[str, Figure]:
        """One guess for each of the first subjects, at each operating point. NaN is no guess."""
        guesses = zip(self.matchers[sample], codes, strict=False)
        scores = np.array(
            [np.nan if np.isnan(code).any() else match(code[None])[0] for match, code in guesses],
            np.float32,
        )
        return {label: share(scores >= self.thresholds[label], fmr) for label, fmr in FMRS.items()}

    def named(self, guesses: np.ndarray) -> Figure:
        """Re-identification: each guess searches one other face and eye of every subject."""
        scores = as_codes(guesses) @ self.cohort.sample(1).T
        return share(ranks(scores, np.arange(len(guesses))) == 1, 1 / len(self.cohort))

    def judge(self, guesses: np.ndarray) -> dict[str, Any]:
        return {
            "named": self.named(guesses),
            "iamr": {name: self.iamr(as_codes(guesses), name) for name in self.matchers},
        }
