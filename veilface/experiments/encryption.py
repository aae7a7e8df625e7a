"""Boddeti's study of matching under BFV (2018), and the encrypted gallery's accuracy."""

import csv
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import seal
import typer

from veilface.experiments.evaluation.metrics import Comparisons
from veilface.experiments.evaluation.protocol import encode, pairs, subjects_of
from veilface.fusion.code import join, unit
from veilface.gallery.stores import factory
from veilface.gallery.stores.places import place_of
from veilface.gallery.stores.store import Enrolment, probe_from
from veilface.manifest import Sample, read_manifest
from veilface.packs.pack import ModelPack

DIMENSIONS = (64, 128, 512, 1024)
STEPS = (0.0025, 0.01, 0.1)
PUBLISHED = {
    (128, False): (38.6, 1000),
    (128, True): (0.59, 4),
    (512, False): (624, 16_500),
    (512, True): (2.45, 16),
}


class Bfv:
    """The published protocol: public-key BFV with N = 4096, on numbers at the finest step."""

    def __init__(self) -> None:
        parameters = seal.EncryptionParameters(seal.scheme_type.bfv)
        parameters.set_poly_modulus_degree(4096)
        parameters.set_coeff_modulus(seal.CoeffModulus.BFVDefault(4096))
        parameters.set_plain_modulus(seal.PlainModulus.Batching(4096, 19))
        context = seal.SEALContext(parameters)
        keys = seal.KeyGenerator(context)
        self._encryptor = seal.Encryptor(context, keys.create_public_key())
        self._decryptor = seal.Decryptor(context, keys.secret_key())
        self._encoder = seal.BatchEncoder(context)
        self._evaluator = seal.Evaluator(context)
        self._relinearisation_keys = keys.create_relin_keys()
        self._rotation_keys = keys.create_galois_keys()

    def encrypt(self, vector: np.ndarray, batched: bool) -> list[seal.Ciphertext]:
        """One ciphertext for the vector, or one for each number."""
        numbers = np.round(vector / STEPS[0]).astype(np.int64)
        slots = self._encoder.slot_count()
        rows = [numbers] if batched else [np.full(slots, number) for number in numbers]
        return [self._encryptor.encrypt(self._encoder.encode(row)) for row in rows]

    def score(
        self, one: Sequence[seal.Ciphertext], other: Sequence[seal.Ciphertext], length: int
    ) -> seal.Ciphertext:
        total = self._evaluator.add_many(list(map(self._evaluator.multiply, one, other)))
        self._evaluator.relinearize_inplace(total, self._relinearisation_keys)
        rotations = (length - 1).bit_length() if len(one) == 1 else 0
        for power in range(rotations):
            rotated = self._evaluator.rotate_rows(total, 2**power, self._rotation_keys)
            self._evaluator.add_inplace(total, rotated)
        return total

    def decrypt(self, score: seal.Ciphertext) -> float:
        return float(self._encoder.decode(self._decryptor.decrypt(score))[0]) * STEPS[0] ** 2


def _timed(work: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(*arguments), round(1000 * (time.perf_counter() - start), 2)


def costs(dimensions: Sequence[int] = DIMENSIONS) -> Iterator[dict[str, object]]:
    bfv = Bfv()
    rng = np.random.default_rng(0)
    for length in dimensions:
        reference, probe = unit(rng.normal(size=(2, length)))
        for batched in (False, True):
            stored = bfv.encrypt(reference, batched)
            encrypted, encrypt_ms = _timed(bfv.encrypt, probe, batched)
            score, score_ms = _timed(bfv.score, stored, encrypted, length)
            value, decrypt_ms = _timed(bfv.decrypt, score)
            published_ms, published_kb = PUBLISHED.get((length, batched), ("", ""))
            yield {
                "d": length,
                "method": "batched" if batched else "unbatched",
                "encrypt_ms": encrypt_ms,
                "score_ms": score_ms,
                "decrypt_ms": decrypt_ms,
                "kb": round(sum(len(ciphertext.to_string()) for ciphertext in stored) / 1000),
                "error": round(abs(value - float(reference @ probe)), 5),
                "published_ms": published_ms,
                "published_kb": published_kb,
            }


def _through_a_gallery(references: np.ndarray, probes: np.ndarray, pack: ModelPack) -> np.ndarray:
    """Face and iris scores, probes x references, each from an encrypted search."""
    scores = np.full((2, len(probes), len(references)), np.nan)
    usable = np.flatnonzero(~np.isnan(references).any(axis=1))
    people = (Enrolment(str(number), {"left": references[number]}) for number in usable)
    with tempfile.TemporaryDirectory() as scratch:
        place = place_of(Path(scratch, "gallery"))
        key_file = Path(scratch, "key")
        factory.create_encrypted_store(place, key_file, pack, people)
        with closing(factory.open_store(place, key_file)) as store:
            for number, code in enumerate(probes):
                found = store.search(probe_from(pack, code), len(references))
                for subject, (own,) in found.scores.items():
                    scores[:, number, int(subject)] = own.face, own.iris
    return scores


def _repeated(codes: np.ndarray, count: int) -> np.ndarray:
    return np.resize(np.nan_to_num(codes, nan=1), (count, codes.shape[1]))


def accuracy(samples: Sequence[Sample], pack: ModelPack) -> Iterator[dict[str, object]]:
    """BFV is exact on whole numbers, so the quantised scores are computed in the clear."""
    subjects = subjects_of(samples)
    first_faces = encode([subject.faces[:1] for subject in subjects], pack.face_code, "Faces")
    first_irises = encode([subject.irises[:1] for subject in subjects], pack.iris_code, "Irises")
    faces = encode([subject.faces[1:] for subject in subjects], pack.face_code, "Faces")
    irises = encode([subject.irises[1:] for subject in subjects], pack.iris_code, "Irises")
    face, iris = pairs(faces, irises)
    stored = join(first_faces.codes, first_irises.codes)
    references = pack.centring(stored)
    probes = pack.centring(join(faces.codes[face], irises.codes[iris]))

    clear = probes @ references.T
    systems = {"clear": clear}
    for step in STEPS:
        systems[f"step {step}"] = np.round(probes / step) @ np.round(references / step).T * step**2
    # A search scores the halves apart, so each face and each iris need be sent only once.
    count = max(len(faces.codes), len(irises.codes))
    sent = join(_repeated(faces.codes, count), _repeated(irises.codes, count))
    face_scores, iris_scores = _through_a_gallery(stored, sent, pack)
    fused = (face_scores[face] + iris_scores[iris]) / 2
    systems["encrypted gallery"] = np.where(np.isnan(clear), np.nan, fused)

    for name, scores in systems.items():
        curve = Comparisons(scores, faces.subjects[face], np.arange(len(subjects))).curve()
        rates = {
            f"tmr_at_fmr_{100 * fmr:g}%": round(100 * curve.tmr_at(fmr), 2)
            for fmr in (0.01, 0.001, 0.0001)
        }
        largest_error = round(float(np.nanmax(np.abs(scores - clear))), 5)
        yield {"scores": name, **rates, "largest_error": largest_error}


def main(
    manifest: Path, out: Annotated[Path, typer.Option(help="A folder for the two tables.")]
) -> None:
    """Writes encryption-cost.csv and encryption-accuracy.csv."""
    samples = read_manifest(manifest).checked()
    out.mkdir(parents=True, exist_ok=True)
    for name, rows in [("cost", list(costs())), ("accuracy", list(accuracy(samples, ModelPack())))]:
        path = out / f"encryption-{name}.csv"
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
        typer.echo(path.read_text())


if __name__ == "__main__":
    typer.run(main)
