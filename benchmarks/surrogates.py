"""Surrogates as dlib sees them: are they faces, do they match, and whom do they resemble?"""

import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from common import DATA, pack_and_subjects, row, show
from sklearn.metrics import pairwise_distances

from veilface.experiments.datasets import Subject
from veilface.experiments.evaluation.cache import Cache, is_usable
from veilface.experiments.evaluation.metrics import Comparisons, Tally
from veilface.experiments.evaluation.protocol import encode, enrol
from veilface.experiments.matchers.faces import EmbeddingMatcher, dlib_matcher
from veilface.experiments.matchers.pictures import Painter
from veilface.fusion.code import join, unit
from veilface.manifest import Sample, read_manifest
from veilface.packs.pack import ModelPack
from veilface.training.data import TrainingData

STRANGERS = 24  # drawn for each record
HALF_RIGHT = 4  # of those, how many also lend one trait to the record's owner
SAMPLE = 500
DLIB_LENGTH = 128

Attempt = tuple[int, int, np.ndarray]  # the subject who is claimed, the one who tries, and the code


def attempts_of(pack: ModelPack, subjects: Sequence[Subject]) -> dict[str, list[Attempt]]:
    """By kind: "whole" with both traits of one person, and with one trait of a stranger's."""
    faces = encode([subject.faces[1:] for subject in subjects], pack.face_code, "Faces")
    irises = encode([subject.irises[1:] for subject in subjects], pack.iris_code, "Irises")
    numbers = np.arange(len(subjects))
    faces_of = [faces.codes[faces.subjects == number] for number in numbers]
    irises_of = [irises.codes[irises.subjects == number] for number in numbers]
    rng = np.random.default_rng(0)

    def random_code(face_owner: int, iris_owner: int) -> np.ndarray:
        return join(rng.choice(faces_of[face_owner]), rng.choice(irises_of[iris_owner]))

    whole = []
    wrong_iris = []
    wrong_face = []
    for claimed in numbers:
        for face in faces_of[claimed]:
            whole += [(claimed, claimed, join(face, iris)) for iris in irises_of[claimed]]
        strangers = rng.permutation(np.delete(numbers, claimed))[:STRANGERS]
        whole += [(claimed, other, random_code(other, other)) for other in strangers]
        for other in strangers[:HALF_RIGHT]:
            wrong_iris.append((claimed, other, random_code(claimed, other)))
            wrong_face.append((claimed, other, random_code(other, claimed)))
    return {"whole": whole, "a stranger's iris": wrong_iris, "a stranger's face": wrong_face}


def scorer(
    folder: Path, subjects: Sequence[Subject], dlib: EmbeddingMatcher
) -> Callable[[Sequence[Attempt]], np.ndarray]:
    """Enrols everyone. An attempt's score is that of its probe surrogate against the stored one."""
    gallery = enrol(subjects, folder)
    protector = gallery.protector
    pack = ModelPack(folder)
    painter = Painter(pack.files["generator.onnx"])
    not_enrolled = np.full((pack.shape.length, pack.shape.length), np.nan)
    rotations = [protector.rotation(own) if own else not_enrolled for own in gallery.records]

    def embeddings(claims: Iterable[int], codes: Iterable[np.ndarray]) -> np.ndarray:
        latents = [rotations[claimed] @ code for claimed, code in zip(claims, codes, strict=True)]
        return dlib.embeddings(painter.pictures(np.array(latents)), DLIB_LENGTH)

    references = embeddings(range(len(subjects)), gallery.codes(protector.exact_code))

    def scores(attempts: Sequence[Attempt]) -> np.ndarray:
        claims, _, codes = zip(*attempts, strict=True)
        return -np.linalg.norm(embeddings(claims, codes) - references[list(claims)], axis=1)

    return scores


def matching(folder: Path, subjects: Sequence[Subject], dlib: EmbeddingMatcher) -> None:
    scores_of = scorer(folder, subjects, dlib)
    attempts = attempts_of(ModelPack(folder), subjects)
    whole = attempts.pop("whole")
    claims, probe_subjects, _ = map(np.array, zip(*whole, strict=True))
    system = Comparisons(scores_of(whole), probe_subjects, claims)
    threshold = system.threshold_at(0.01)
    tallies = {}
    for kind, half_right in attempts.items():
        owners = np.array([claimed for claimed, _, _ in half_right])
        tallies[kind] = Tally.of(scores_of(half_right) >= threshold, owners)

    def measure(weights: np.ndarray) -> dict[str, float]:
        rates = {"TMR at FMR 1%": system.curve(weights).tmr_at(0.01)}
        for kind, tally in tallies.items():
            rates[f"accepted at that threshold with {kind}"] = tally.rate(weights)
        return rates

    show(measure, [subject.person for subject in subjects])


def show_mean(name: str, values: np.ndarray, scale: float) -> None:
    show(lambda weights: {name: np.average(values, weights=weights)}, range(len(values)), scale)


def show_spread(name: str, embeddings: np.ndarray) -> None:
    distances = pairwise_distances(embeddings)
    np.fill_diagonal(distances, np.nan)
    among = f"among {len(embeddings)} {name}"
    row(f"mean distance {among}", f"{np.nanmean(distances):.3f}")
    row(f"distance to the nearest {among}", f"{np.nanmin(distances, axis=1).mean():.3f}")


def one_photo_each(samples: Sequence[Sample]) -> list[Path]:
    """Of SAMPLE people, spread over the list."""
    photos = list({sample.subject: sample.path for sample in samples}.values())
    return photos[:: max(1, len(photos) // SAMPLE)][:SAMPLE]


def appearance(pack: ModelPack, subjects: Sequence[Subject], dlib: EmbeddingMatcher) -> None:
    latents = unit(np.random.default_rng(0).normal(size=(2 * SAMPLE, pack.shape.length)))
    drawn = dlib.embeddings(Painter(pack.files["generator.onnx"]).pictures(latents), DLIB_LENGTH)
    show_mean("dlib finds a face", is_usable(drawn), scale=100)
    surrogates = drawn[is_usable(drawn)]

    def faces_in(photos: Sequence[Path]) -> np.ndarray:
        embeddings = dlib.embeddings(photos, DLIB_LENGTH)
        return embeddings[is_usable(embeddings)]

    strangers = faces_in([subject.faces[0] for subject in subjects])
    show_spread("surrogates", surrogates[: len(strangers)])
    show_spread("test people", strangers)

    training = TrainingData(read_manifest(DATA / "train.csv").checked())
    trained_on = faces_in(one_photo_each(training.faces(held_out=False)))
    held_out = faces_in(one_photo_each(training.faces(held_out=True)))
    for name, faces, others in [
        ("surrogate to the nearest training person", surrogates, trained_on),
        ("surrogate to the nearest held-out person", surrogates, held_out),
        ("test person to the nearest training person", strangers, trained_on),
    ]:
        show_mean(name, pairwise_distances(faces, others).min(axis=1), scale=1)


if __name__ == "__main__":
    folder, subjects = pack_and_subjects(__doc__)
    with tempfile.TemporaryDirectory() as scratch, closing(Cache(Path(scratch))) as cache:
        dlib = dlib_matcher(cache)
        matching(folder, subjects, dlib)
        appearance(ModelPack(folder), subjects, dlib)
