"""Whether a template shows its owner's sex, age or ethnic group, by UTKFace's labels."""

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
from veilface.experiments.evaluation.cache import Cache, centred_halves, is_usable
from veilface.experiments.evaluation.metrics import with_intervals
from veilface.fusion.code import join
from veilface.manifest import images_in
from veilface.packs.pack import ModelPack

MOST_FACES = 600
LEAST_FACES = 100
FILE_NAME = re.compile(r"(\d+)_([01])_([0-4])_")  # age, sex and ethnic group


@dataclass(frozen=True)
class Labelled:
    """Centred codes of labelled faces, each with a training person's iris."""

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
        """Raises ManifestError if `folder` has too few usable faces with UTKFace's names."""
        labels = {}
        for path in images_in(folder):
            if found := FILE_NAME.match(path.name):
                labels[path] = found.groups()
        paths = list(labels)
        chosen = [paths[number] for number in rng.permutation(len(paths))[:MOST_FACES]]
        faces = centred_halves(cache, pack, "face", chosen)
        usable = is_usable(faces)
        if usable.sum() < LEAST_FACES:
            raise ManifestError(
                f"{folder} needs {LEAST_FACES} usable faces named as UTKFace's are: "
                "AGE_SEX_GROUP_N.jpg."
            )
        age, sex, group = np.array([labels[path] for path in chosen], int)[usable].T
        _, irises = pack.shape.halves(public_codes[: usable.sum()])
        codes = join(faces[usable], irises)
        return cls(codes, {"sex": sex, "age 35 or more": age >= 35, "ethnic group": group})


def _predicted(features: np.ndarray, labels: np.ndarray) -> Figure:
    """Balanced accuracy on one half of the faces, of a classifier that is fitted to the other."""
    model = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, class_weight="balanced"))
    model.fit(features[::2], labels[::2])
    tested = labels[1::2]
    is_right = model.predict(features[1::2]) == tested
    classes = [tested == label for label in np.unique(tested)]

    def measure(weights: np.ndarray) -> dict[str, float]:
        recalls = [np.average(is_right[own], weights=weights[own] + 1e-9) for own in classes]
        return {"accuracy": float(np.mean(recalls))}

    accuracy = with_intervals(measure, range(len(tested)))["accuracy"]
    return Figure(**accuracy, chance=1 / len(classes))


def leakage(target: Target, faces: Labelled, with_key: Inverse) -> dict[str, dict[str, Figure]]:
    """How well each label is predicted: from one template, from many renewals, and with the key."""
    stored = target.enrol(faces.codes)
    renewals = [target.scheme.features(stored.values)]
    while len(renewals) < MOST_TEMPLATES:
        renewals.append(target.scheme.features(target.enrol(faces.codes).values))
    views = {
        "one template": renewals[0],
        f"{MOST_TEMPLATES} renewals": np.mean(renewals, axis=0),
    }
    if not target.scheme.keyless:
        views["with the key"] = as_codes(with_key(stored), target.shape)
    results = {}
    for view, features in views.items():
        results[view] = {name: _predicted(features, own) for name, own in faces.labels.items()}
    return results
