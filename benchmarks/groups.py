"""The decision rule within each group of people: false matches on UTKFace, and misses on LFW."""

from pathlib import Path

import numpy as np
from common import DATA, pack_and_subjects, show
from sklearn.linear_model import LogisticRegression
from strangers import RIGHT_ONE, Captures, NonMated, accepted, different, named, non_mated
from utkface import UTKFACE, dlib_embeddings, seem_strangers

from veilface.experiments.datasets import Subject
from veilface.experiments.evaluation.metrics import Tally
from veilface.manifest import people, read_manifest
from veilface.packs.pack import ModelPack
from veilface.plumbing.quality import LEAST_TO_ENROL, LEAST_TO_PROBE
from veilface.training.data import Shot, TrainingData, members

GALLERY_SIZES = (100, 10_000, 1_000_000)
MOST_PHOTOS = 5  # of one LFW person


def stranger_irises(pack: ModelPack, subjects: list[Subject]) -> NonMated:
    paths = [path for subject in subjects for path in subject.irises]
    eyes = Captures.of(pack, "iris", paths)
    owners = [number for number, subject in enumerate(subjects) for _ in subject.irises]
    return non_mated(eyes, eyes, different(owners))


def false_matches(
    pack: ModelPack, shots: list[Shot], are_strangers: np.ndarray, irises: NonMated
) -> None:
    """Each figure is the higher of two: with exact references, and through surrogates."""
    photos = Captures.of(pack, "face", [shot.path for shot in shots])
    drawn = photos.through_surrogates()
    print(f"The right face with a stranger's iris: {accepted(pack, RIGHT_ONE, irises):.3%}")
    sizes = "".join(f"{f'of {size:,}':>14}" for size in GALLERY_SIZES)
    print(f"{'%':<24}photos  not enrolled  wrong face  strangers  named{sizes}  twice")
    for group, places in members(shots).items():
        probes = photos.part(places)
        pairs = are_strangers[np.ix_(places, places)]
        rows = []
        for references in (probes, drawn.part(places)):
            faces = non_mated(probes, references, pairs)
            searches = [named(pack, faces, irises, size) for size in GALLERY_SIZES]
            wrong_face = accepted(pack, faces, RIGHT_ONE)
            rows.append([wrong_face, accepted(pack, faces, irises), *searches])
        wrong_face, strangers, *searches = 100 * np.max(rows, axis=0)
        seen_twice = ((~pairs).sum() - len(places)) // 2
        print(
            f"{group:<24}{len(places):6}{100 * probes.refused(LEAST_TO_ENROL):14.1f}"
            f"{wrong_face:12.1f}{strangers:11.4f}{'':7}"
            + "".join(f"{share:14.2f}" for share in searches)
            + f"{seen_twice:7}"
        )


def lfw_people(subjects: list[Subject]) -> list[list[Path]]:
    """The test people, and those of train.csv whom no network saw."""
    training = TrainingData(read_manifest(DATA / "train.csv").samples)
    held_out = people(training.faces(held_out=True)).values()
    photos = [person.faces[:MOST_PHOTOS] for person in (*subjects, *held_out)]
    return [own for own in photos if len(own) > 1]


def misses(pack: ModelPack, photos: list[list[Path]], labeller: LogisticRegression) -> None:
    """The first photo is the reference. A refusal is a miss."""
    paths = [path for own in photos for path in own]
    person = np.repeat(np.arange(len(photos)), [len(own) for own in photos])
    first = np.searchsorted(person, person)
    captures = Captures.of(pack, "face", paths)
    references = captures.through_surrogates().part(first)
    scores = (captures.centred() * references.centred()).sum(axis=1)
    rules = [pack.margins.applied(pack.rule, max(own, 0), 100) for own in captures.qualities]
    is_usable = (captures.qualities >= LEAST_TO_PROBE) & (references.qualities >= LEAST_TO_ENROL)
    is_missed = ~is_usable | (scores < [rule.face_threshold() for rule in rules])
    is_probe = first != np.arange(len(paths))
    tally = Tally.of(is_missed[is_probe], person[is_probe])

    chances = labeller.predict_log_proba(dlib_embeddings(pack, paths))
    by_person = np.add.reduceat(chances, np.unique(first))
    labels = labeller.classes_[by_person.argmax(axis=1)]
    origins, sexes = np.array([label.split() for label in labels]).T
    groups = {"everyone": np.ones(len(photos), bool)}
    groups |= {name: of == name for of in (sexes, origins) for name in sorted(set(of))}
    names = {name: f"face missed: {name} ({own.sum()} people)" for name, own in groups.items()}
    show(
        lambda weights: {names[name]: tally.rate(weights * own) for name, own in groups.items()},
        range(len(photos)),
    )


def main() -> None:
    folder, subjects = pack_and_subjects(__doc__)
    pack = ModelPack(folder)
    shots = UTKFACE.checking_shots()
    embeddings = dlib_embeddings(pack, [shot.path for shot in shots])
    false_matches(pack, shots, seem_strangers(embeddings), stranger_irises(pack, subjects))
    labeller = LogisticRegression(C=10, max_iter=1000)
    labeller.fit(embeddings, [shot.groups[0] for shot in shots])
    misses(pack, lfw_people(subjects), labeller)


if __name__ == "__main__":
    main()
