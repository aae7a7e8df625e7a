"""Whether a template shows its owner's sex, age or ethnic group, by the labels in UTKFace's file names."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from veilface.errors import ManifestError
from veilface.experiments.audit.attacks.inversion import MOST_TEMPLATES, Inverse
from veilface.experiments.audit.figures import Figure
from veilface.experiments.audit.target import Target, as_codes
from veilface.experiments.evaluation.cache import Cache, half_codes
from veilface.experiments.evaluation.metrics import with_intervals
from veilface.fusion.code import halves, join
from veilface.manifest import images_in
from veilface.packs.pack import ModelPack

MOST_FACES, LEAST_FACES = 600, 100


@dataclass(frozen=True)
class Labelled:
    codes: np.ndarray
    labels: dict[str, np.ndarray]

    @classmethod
    def read(
        cls,
        folder: Path,
        pack: ModelPack,
        cache: Cache,
        public_codes: np.ndarray,
        rng: np.random.Generator,
    ) -> "Labelled":
        named = [
            (path, found)
            for path in images_in(folder)
            if (found := re.match(r"(\d+)_([01])_([0-4])_", path.name))
        ]
        chosen = [named[n] for n in rng.permutation(len(named))[:MOST_FACES]]
        faces = half_codes(cache, pack, "face", [path for path, _ in chosen])
        if (usable := ~np.isnan(faces[:, 0])).sum() < LEAST_FACES:
            raise ManifestError(
                f"{folder} needs {LEAST_FACES} usable faces named as UTKFace's are: AGE_SEX_GROUP_N.jpg."
            )
        age, sex, group = np.array([found.groups() for _, found in chosen], int)[usable].T
        codes = join(faces[usable], halves(public_codes[: usable.sum()])[1])
        return cls(codes, {"sex": sex, "age 35 or more": age >= 35, "ethnic group": group})


def _predicted(features: np.ndarray, labels: np.ndarray) -> Figure:
    """Balanced accuracy on one half of the faces, of a classifier that is fitted to the other."""
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced"))
    tested = labels[1::2]
    right = model.fit(features[::2], labels[::2]).predict(features[1::2]) == tested
    classes = np.unique(tested)

    def measure(weights: np.ndarray) -> dict[str, float]:
        return {
            "": float(
                np.mean(
                    [
                        np.average(right[tested == c], weights=weights[tested == c] + 1e-9)
                        for c in classes
                    ]
                )
            )
        }

    return Figure(**with_intervals(measure, range(len(tested)))[""], chance=1 / len(classes))


def leakage(target: Target, faces: Labelled, with_key: Inverse) -> dict[str, dict[str, Figure]]:
    stored, features = target.enrol(faces.codes), target.scheme.features
    renewals = [features(target.enrol(faces.codes).values) for _ in range(MOST_TEMPLATES - 1)]
    first = features(stored.values)
    views = {
        "one template": first,
        f"{MOST_TEMPLATES} renewals": np.mean([first, *renewals], axis=0),
    }
    if not target.scheme.keyless:
        views["with the key"] = as_codes(with_key(stored))
    return {
        view: {name: _predicted(x, labels) for name, labels in faces.labels.items()}
        for view, x in views.items()
    }
