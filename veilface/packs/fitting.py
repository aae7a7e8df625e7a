"""Makes a model pack: networks from a run or from the default pack, with PCA and thresholds for the data."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from veilface.errors import CaptureError, ManifestError
from veilface.face.align import FaceInput
from veilface.fusion.calibration import fit_projection, fit_rule, non_mated_histograms
from veilface.fusion.code import HALF_LENGTH
from veilface.iris.unwrap import IrisInput
from veilface.manifest import Sample
from veilface.packs.extractor import Attempt, Extractor
from veilface.packs.pack import DEFAULT_PACK, NETWORKS, write_pack
from veilface.plumbing.images import load_eye, load_face
from veilface.plumbing.network import OnnxNetwork
from veilface.plumbing.workers import LOCAL
from veilface.training.data import TrainingData

WEIGHT_FILES = (*(f"{name}.onnx" for name in NETWORKS), "dcgan.safetensors")
LEAST_PEOPLE = 10  # on each side of the split

TERMS = (
    "For non-commercial research only. The default networks were trained on LFW, UTKFace, the IITD Iris "
    "Database and synthetic faces, and distilled from dlib's public-domain face models. "
    "Portions of the work tested on the IITD Iris Database version 1.0."
)


def weight_file(run_folder: Path | None, name: str) -> bytes:
    """What the run has trained, or else what the default pack has."""
    return (
        run_folder / name if run_folder and (run_folder / name).exists() else DEFAULT_PACK / name
    ).read_bytes()


@dataclass(frozen=True)
class Embedded:
    embeddings: np.ndarray
    people: list[str]
    identities: list[tuple[str, str]]  # a person's two eyes are two identities
    refused: int


def _embed(
    samples: Sequence[Sample], embed: Callable[[Path], np.ndarray], what: str, least: int
) -> Embedded:
    found = list(
        LOCAL.map(Attempt(embed), [sample.path for sample in samples], f"Embedding {what}")
    )
    kept = [
        sample
        for sample, result in zip(samples, found, strict=True)
        if not isinstance(result, CaptureError)
    ]
    embeddings = [result for result in found if not isinstance(result, CaptureError)]
    people = [sample.subject for sample in kept]
    if len(set(people)) < LEAST_PEOPLE or len(kept) < least:
        raise ManifestError(
            f"Too few {what}: {len(kept)} usable images of {len(set(people))} people, where {least} of "
            f"{LEAST_PEOPLE} are needed. Up to half of the people are set aside for the thresholds."
        )
    return Embedded(
        np.array(embeddings), people, [(s.subject, s.trait) for s in kept], len(samples) - len(kept)
    )


def make_pack(
    folder: Path,
    data: TrainingData,
    weights: Mapping[str, bytes],
    face_input: FaceInput,
    seed: int,
    source: str,
) -> dict[str, dict[str, float]]:
    """Write a pack into an empty folder. Returns, for each trait, what was used and how well it matches."""
    extractor = Extractor(
        {name: OnnxNetwork(weights[f"{name}.onnx"]) for name in NETWORKS}, face_input, IrisInput()
    )
    rng, histograms, mated = np.random.default_rng(seed), {}, {}
    pca: dict[str, np.ndarray] = {}
    summary: dict[str, dict[str, float]] = {}
    for trait, samples, embed in [
        ("face", data.faces, lambda path: extractor.face_embedding(load_face(path))),
        ("iris", data.eyes, lambda path: extractor.iris_embedding(load_eye(path))),
    ]:
        fitted = _embed(samples(False), embed, f"{trait} images for PCA", HALF_LENGTH + 1)
        aside = _embed(samples(True), embed, f"{trait} images for thresholds", LEAST_PEOPLE)
        projection = fit_projection(fitted.embeddings, fitted.identities)
        pca |= {f"{trait}_mean": projection.mean, f"{trait}_basis": projection.basis}
        codes = projection(aside.embeddings)
        histograms[trait] = non_mated_histograms(codes, aside.identities, aside.people, rng)
        mated[trait] = _mated_scores(codes, aside.identities)
        summary[trait] = {
            "people_for_pca": len(set(fitted.people)),
            "people_for_thresholds": len(set(aside.people)),
            "images_refused": fitted.refused + aside.refused,
        }
    rule = fit_rule(histograms["face"], histograms["iris"])
    for trait, threshold in [("face", rule.face_threshold()), ("iris", rule.iris_threshold())]:
        if mated[trait]:
            summary[trait]["held_out_fnmr"] = round(float(np.mean(mated[trait] < threshold)), 4)
    fitted_files = {
        "pca.safetensors": safetensors.numpy.save(pca),
        "thresholds.json": json.dumps(asdict(rule)).encode(),
    }
    card = {
        "terms": TERMS,
        "calibration": {"data": source, "seed": seed, **summary},
        "face_input": asdict(face_input),
    }
    write_pack(folder, {**weights, **fitted_files}, card)
    return summary


def _mated_scores(codes: np.ndarray, identities: list[tuple[str, str]]) -> list[float]:
    """Each identity's first sample against its others."""
    first = {identity: number for number, identity in reversed(list(enumerate(identities)))}
    return [
        float(codes[n] @ codes[first[who]]) for n, who in enumerate(identities) if n != first[who]
    ]
