"""What is left when the operator's every secret is known: guessing a biometric or a passphrase."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from zxcvbn.frequency_lists import FREQUENCY_LISTS

from veilface.errors import SecretError
from veilface.experiments.audit.people import Cohort
from veilface.experiments.evaluation.decisions import false_accepts
from veilface.experiments.evaluation.metrics import with_intervals
from veilface.experiments.evaluation.protocol import Probes, trait_scores
from veilface.fusion import decision
from veilface.gallery.keys.subject_secrets import SHORTEST_PASSPHRASE, Lock, Secret, open_lock

GUESSED = {  # the kind of wrong attempt, and the default rule's limit for it
    "the face": ("wrong_face", decision.WRONG_FACE_LIMIT),
    "the iris": ("wrong_iris", decision.WRONG_IRIS_LIMIT),
    "both": ("strangers", decision.STRANGER_LIMIT),
}
WORDS = 5
VOCABULARY = 7776


def bits(fmr: float) -> float | None:
    """log2 of the attempts that give an even chance of a false accept. None if none was seen."""
    if not fmr:
        return None
    attempts = np.log(0.5) / np.log1p(-min(fmr, 0.5))
    return round(float(np.log2(attempts)), 1)


def _later_samples(trait: Sequence[np.ndarray]) -> Probes:
    codes = np.concatenate([own[1:] for own in trait])
    subjects = np.repeat(range(len(trait)), [len(own) - 1 for own in trait])
    return Probes(codes, subjects, [])


def false_accept_bits(
    cohort: Cohort, rule: decision.DecisionRule
) -> dict[str, dict[str, float | None]]:
    """For each thing guessed: the rate of false accepts, and the work that it means."""
    faces = _later_samples(cohort.faces)
    irises = _later_samples(cohort.irises)
    scores = trait_scores(faces, irises, cohort.sample(0))
    tallies = false_accepts(lambda face, iris: rule.thresholds(), scores, faces, irises)
    people = [subject.person for subject in cohort.subjects]
    rates = with_intervals(
        lambda weights: {name: tally.rate(weights) for name, tally in tallies.items()}, people
    )
    found = {}
    for what, (kind, limit) in GUESSED.items():
        value, low, high = rates[f"false_accept_{kind}"].values()
        found[what] = {
            "fmr": value,
            "bits": bits(value),
            "low": bits(high),
            "high": bits(low),
            "at_limit": bits(limit),
        }
    return found


def dictionary_attack(subjects: int, guesses: int, rng: np.random.Generator) -> dict[str, Any]:
    """Real locks, on common passwords that are long enough to be allowed and on random words.

    The attacker has unsealed the locks, which takes the gallery's key.
    """
    allowed = [word for word in FREQUENCY_LISTS["passwords"] if len(word) >= SHORTEST_PASSPHRASE]
    dictionary = allowed[:guesses]
    words = FREQUENCY_LISTS["english_wikipedia"][:VOCABULARY]
    tried = 0
    start = time.perf_counter()

    def is_found(passphrase: str) -> bool:
        nonlocal tried
        lock = Lock(Secret("passphrase", passphrase.encode()))
        tried += 1
        for guess in dictionary:
            tried += 1
            with suppress(SecretError):
                return bool(open_lock("subject", lock.text, Secret("passphrase", guess.encode())))
        return False

    common = sum(is_found(str(rng.choice(dictionary))) for _ in range(subjects))
    random = sum(is_found(" ".join(rng.choice(words, WORDS))) for _ in range(subjects))
    return {
        "subjects": subjects,
        "dictionary": len(dictionary),
        "common_found": common,
        "random_words_found": random,
        "guesses_a_second": round(tried / (time.perf_counter() - start), 1),
        "random_words_bits": round(WORDS * float(np.log2(VOCABULARY)), 1),
    }
