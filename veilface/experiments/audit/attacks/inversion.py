"""From stolen templates to guessed codes: with no key, with known people, and with the key."""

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
    """The scheme's own inverse, given the operator's key but not the subject's."""

    def invert(stolen: Templates) -> np.ndarray:
        guesses = []
        for template, key in zip(stolen.values, stolen.keys, strict=True):
            guesses.append(target.scheme.invert(template, key.stolen(target.rng), public_codes))
        return np.array(guesses)

    return invert


def from_known_people(target: Target, public_codes: np.ndarray) -> np.ndarray:
    """Each code, by a map fitted to everyone else's template and code. It finds a shared key."""
    extra = public_codes[:EXTRA_KNOWN]
    codes = np.r_[target.codes, extra]
    templates = np.r_[target.stored.values, target.enrol(extra).values]
    features = target.scheme.features(templates).astype(float)
    # Kernel ridge regression, with the closed form for leaving one out.
    kernel = features @ features.T
    inverse = np.linalg.inv(kernel + 0.01 * kernel.diagonal().mean() * np.eye(len(kernel)))
    errors = inverse @ codes / inverse.diagonal()[:, None]
    return (codes - errors)[: len(target.cohort)]


def with_more_templates(
    target: Target, invert: Inverse, first: np.ndarray
) -> tuple[dict[int, Figure], np.ndarray]:
    """Pools the `first` guesses with those from each subject's renewals.

    Returns:
        Re-identification by the count of templates, and the guesses pooled over all of them.
    """
    pooled = as_codes(first, target.shape)
    named = {1: target.named(pooled)}
    for count in range(2, MOST_TEMPLATES + 1):
        renewed = target.enrol(target.codes)
        pooled = pooled + as_codes(invert(renewed), target.shape)
        named[count] = target.named(pooled)
    return named, pooled
