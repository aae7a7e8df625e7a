"""Surrogates as dlib sees them: are they faces, do they match their probe surrogates, and whom do they resemble?"""

from collections.abc import Iterable

import numpy as np
from common import DATA, pack_and_subjects, show
from sklearn.metrics import pairwise_distances

from veilface.experiments.datasets import Subject
from veilface.experiments.evaluation.metrics import Comparisons, Tally
from veilface.experiments.evaluation.protocol import encode, enrol
from veilface.face.dlib_faces import DlibFaces
from veilface.face.recipes.teacher import Teacher
from veilface.fusion.code import join, unit
from veilface.generators import surrogate
from veilface.manifest import read_manifest
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import load_face
from veilface.plumbing.network import OnnxNetwork, run_on
from veilface.plumbing.progress import track
from veilface.training.data import TrainingData
from veilface.training.export import to_onnx

STRANGERS = 24  # drawn for each record
HALF_RIGHT = 4
SAMPLE = 500
dlib_faces = DlibFaces()
dlib_network = OnnxNetwork(
    to_onnx(Teacher(), (3, 150, 150))
)  # dlib's own weights, many times faster


def embed_all(pictures: Iterable[np.ndarray], upsample: int) -> np.ndarray:
    """NaN where dlib finds no face. It looks for faces of 80 pixels or more, so surrogates are upsampled."""
    chips = (dlib_faces.chip(picture, upsample) for picture in pictures)
    return np.array(
        [np.full(128, np.nan) if chip is None else run_on(dlib_network, chip) for chip in chips]
    )


def matching(pack: ModelPack, subjects: list[Subject], enrolment) -> None:
    faces = encode([s.faces[1:] for s in subjects], pack.face_code, "Faces")
    irises = encode([s.irises[1:] for s in subjects], pack.iris_code, "Irises")
    rng, count = np.random.default_rng(0), len(subjects)
    own_faces, own_irises = (
        [trait.codes[trait.subjects == n] for n in range(count)] for trait in (faces, irises)
    )
    rows, probe_subjects, half_right = [], [], {"a stranger's iris": [], "a stranger's face": []}

    def score(claimed: int, face: np.ndarray, iris: np.ndarray, reference: np.ndarray) -> float:
        record, code = enrolment.records[claimed], join(face, iris)
        if record is None or np.isnan(code).any():
            return np.nan
        (probe,) = embed_all([surrogate.pixels_of(enrolment.protector.draw(record, code))], 1)
        return -float(np.linalg.norm(probe - reference))

    for claimed in track(range(count), "Matching"):
        record = enrolment.records[claimed]
        reference = embed_all([surrogate.pixels_of(record.surrogate)], 1)[0] if record else np.nan
        strangers = rng.permutation(np.delete(np.arange(count), claimed))[:STRANGERS]
        attempts = [
            (claimed, face, iris) for face in own_faces[claimed] for iris in own_irises[claimed]
        ]
        attempts += [(n, rng.choice(own_faces[n]), rng.choice(own_irises[n])) for n in strangers]
        for subject, face, iris in attempts:
            rows.append((claimed, score(claimed, face, iris, reference)))
            probe_subjects.append(subject)
        for other in strangers[:HALF_RIGHT]:
            for kind, (face_of, iris_of) in zip(
                half_right, [(claimed, other), (other, claimed)], strict=True
            ):
                face, iris = rng.choice(own_faces[face_of]), rng.choice(own_irises[iris_of])
                half_right[kind].append(score(claimed, face, iris, reference))

    claims, scores = map(np.array, zip(*rows, strict=True))
    system = Comparisons(scores, np.array(probe_subjects), claims)
    threshold, owners = np.quantile(system.non_mated, 0.99), np.arange(count).repeat(HALF_RIGHT)
    tallies = {
        kind: Tally.of(np.array(scores) >= threshold, owners) for kind, scores in half_right.items()
    }

    def measure(weights: np.ndarray) -> dict[str, float]:
        accepted = {
            f"accepted at that threshold with {kind}": t.rate(weights)
            for kind, t in tallies.items()
        }
        return {"TMR at FMR 1%": system.curve(weights).tmr_at(0.01), **accepted}

    show(measure, [subject.person for subject in subjects])


def appearance(pack: ModelPack, subjects: list[Subject]) -> None:
    latents = unit(np.random.default_rng(0).normal(size=(2 * SAMPLE, 100)))
    drawn = embed_all(
        (surrogate.pixels_of(surrogate.draw(pack.networks["generator"], z)) for z in latents), 1
    )
    is_face = ~np.isnan(drawn[:, 0])
    show(
        lambda weights: {"dlib finds a face": np.average(is_face, weights=weights)},
        range(len(drawn)),
    )

    def photos(paths: list) -> np.ndarray:
        found = embed_all((load_face(path).pixels for path in track(paths, "Photos")), 0)
        return found[~np.isnan(found[:, 0])]

    data = TrainingData(read_manifest(DATA / "train.csv").checked())
    one_each = [
        list({s.subject: s.path for s in data.faces(held_out)}.values())
        for held_out in (False, True)
    ]
    seen, unseen = (photos(paths[:: len(paths) // SAMPLE][:SAMPLE]) for paths in one_each)
    drawn, strangers = drawn[is_face], photos([subject.faces[0] for subject in subjects])
    for name, found in [("surrogates", drawn[: len(strangers)]), ("test people", strangers)]:
        apart = pairwise_distances(found) + np.diag(np.full(len(found), np.nan))
        nearest = np.nanmin(apart, axis=1).mean()
        print(
            f"distance among {len(found)} {name}: mean {np.nanmean(apart):.3f}, to the nearest {nearest:.3f}"
        )
    for name, found, others in [
        ("surrogate to the nearest training person", drawn, seen),
        ("surrogate to the nearest held-out person", drawn, unseen),
        ("test person to the nearest training person", strangers, seen),
    ]:
        nearest = pairwise_distances(found, others).min(axis=1)
        show(
            lambda weights, n=name, d=nearest: {n: np.average(d, weights=weights)},
            range(len(found)),
            unit=1,
        )


if __name__ == "__main__":
    folder, subjects = pack_and_subjects(__doc__)
    matching(ModelPack(folder), subjects, enrol(subjects, folder))
    appearance(ModelPack(folder), subjects)
