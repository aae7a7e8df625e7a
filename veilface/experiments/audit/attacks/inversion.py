"""From stolen templates to guesses at their codes: with no key, with known people, and with the key."""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import RidgeCV

from veilface.experiments.audit.figures import Figure
from veilface.experiments.audit.target import Target, Templates, as_codes

Inverse = Callable[[Templates], np.ndarray]

MOST_TEMPLATES = 10
EXTRA_KNOWN = 300  # training people enrolled beside the targets
PENALTIES = np.logspace(-3, 4, 8)


def trained_inverse(target: Target, public_codes: np.ndarray) -> Inverse:
    """Fitted to templates that the attacker makes, under keys of their own."""
    features = target.scheme.features
    own = Templates.of(target.scheme, public_codes, target.rng, None)
    model = RidgeCV(PENALTIES).fit(features(own.values), public_codes)
    return lambda stolen: model.predict(features(stolen.values))


def keyed_inverse(target: Target, public_codes: np.ndarray) -> Inverse:
    def invert(stolen: Templates) -> np.ndarray:
        records = zip(stolen.values, stolen.keys, strict=True)
        return np.array(
            [
                target.scheme.invert(value, key.stolen(target.rng), public_codes)
                for value, key in records
            ]
        )

    return invert


def from_known_people(target: Target, public_codes: np.ndarray) -> np.ndarray:
    """Each code, predicted by a map that is fitted to everyone else's template and code. It finds a shared key."""
    extra = public_codes[:EXTRA_KNOWN]
    features = target.scheme.features(
        np.r_[target.stored.values, target.enrol(extra).values]
    ).astype(float)
    codes, kernel = np.r_[target.cohort.sample(0), extra], features @ features.T
    inverse = np.linalg.inv(kernel + 0.01 * kernel.diagonal().mean() * np.eye(len(kernel)))
    return (codes - inverse @ codes / inverse.diagonal()[:, None])[
        : len(target.cohort)
    ]  # ridge, leaving one out


def with_more_templates(
    target: Target, invert: Inverse, first: np.ndarray
) -> tuple[dict[int, Figure], np.ndarray]:
    """Pools the guesses from a subject's renewals. Gives re-identification by their count, and the pooled guesses."""
    total, codes = as_codes(first), target.cohort.sample(0)
    named = {1: target.named(total)}
    for count in range(2, MOST_TEMPLATES + 1):
        total = total + as_codes(invert(target.enrol(codes)))
        named[count] = target.named(total)
    return named, total
