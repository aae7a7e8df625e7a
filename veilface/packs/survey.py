"""Runs a pack's networks over training images, as they are and with faults, for fitting."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from veilface.errors import CaptureError
from veilface.face.align import CHIP_SIZE, TEMPLATE
from veilface.face.recipes.faults import FACE_FAULTS, frame_of
from veilface.iris.recipes.faults import FRAME, IRIS_FAULTS, framed
from veilface.packs.extractor import Attempt, Extraction, Extractor, load
from veilface.plumbing.geometry import similarity, warp
from veilface.plumbing.images import Capture
from veilface.plumbing.quality import LEAST_TO_PROBE
from veilface.plumbing.workers import LOCAL
from veilface.training.data import Shot, members
from veilface.training.faults import Frame, Kind, draw_fault

SEVERITIES = (0.1, 0.3, 0.5, 0.7)
PEOPLE_IN_SERIES = 40
MOST_SERIES = 4  # of each kind of fault
IMAGES_PER_SERIES = 60  # a smaller set gets fewer series
FACE_FRAME = Frame(210, frame_of(CHIP_SIZE).radius)  # wider than a crop, for the locator


@dataclass(frozen=True)
class Survey:
    """The shots that are good enough for a probe, with their embeddings."""

    shots: list[Shot]
    embeddings: np.ndarray
    refused: int

    @classmethod
    def of(cls, extractor: Extractor, trait: str, shots: Sequence[Shot], what: str) -> Self:
        def extract(path: Path) -> Extraction:
            return extractor.extract(trait, load(trait, path))

        results = LOCAL.map(Attempt(extract), [shot.path for shot in shots], f"Embedding {what}")
        kept, embeddings = [], []
        for shot, result in zip(shots, results, strict=True):
            if isinstance(result, Extraction) and result.quality.score >= LEAST_TO_PROBE:
                kept.append(shot)
                embeddings.append(result.embedding)
        return cls(kept, np.array(embeddings), len(shots) - len(kept))


@dataclass(frozen=True)
class Series:
    """Different people of one group, all with the same fault, at each of SEVERITIES."""

    kind: str
    places: np.ndarray  # in the survey
    embeddings: np.ndarray  # severities x people x numbers; the clean one where nothing was found
    qualities: np.ndarray  # severities x people; -1 where nothing was found


def _in_frame(extractor: Extractor, trait: str, path: Path) -> np.ndarray | None:
    capture = load(trait, path)
    if trait == "iris":
        return next(iter(framed(extractor.networks["iris_segmenter"], [capture.pixels])), None)
    sighting = extractor.face(capture)
    target = TEMPLATE * CHIP_SIZE + (FACE_FRAME.size - CHIP_SIZE) / 2
    matrix = similarity(sighting.face.landmarks, target)
    return warp(sighting.photo, matrix, FACE_FRAME.size, cv2.BORDER_REPLICATE)


def _one_of_each_identity(
    shots: Sequence[Shot], group: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    by_identity = {shots[place].identity: place for place in rng.permutation(group)}
    return rng.permutation(list(by_identity.values()))[:PEOPLE_IN_SERIES]


def _series(
    extractor: Extractor, trait: str, survey: Survey, job: tuple[str, np.ndarray, int]
) -> Series:
    name, places, seed = job
    kinds, frame = faults_of(trait)
    pictures = [_in_frame(extractor, trait, survey.shots[place].path) for place in places]
    embeddings = np.tile(survey.embeddings[places], (len(SEVERITIES), 1, 1))
    qualities = np.full(embeddings.shape[:2], -1)
    extract: Callable = Attempt(partial(extractor.extract, trait))
    for step, severity in enumerate(SEVERITIES):
        # One seed, so that the fault keeps its place and direction as it grows.
        fault = draw_fault(kinds[name], np.random.default_rng(seed), severity, frame)
        for person, picture in enumerate(pictures):
            result = None if picture is None else extract(Capture(fault(picture), name))
            if result and not isinstance(result, CaptureError):
                embeddings[step, person] = result.embedding
                qualities[step, person] = result.quality.score
    return Series(name, places, embeddings, qualities)


def faults_of(trait: str) -> tuple[Mapping[str, Kind], Frame]:
    return (FACE_FAULTS, FACE_FRAME) if trait == "face" else (IRIS_FAULTS, FRAME)


def spoil(
    extractor: Extractor, trait: str, survey: Survey, rng: np.random.Generator
) -> list[Series]:
    """Every kind of fault, given to people of the survey."""
    everyone = np.arange(len(survey.shots))
    groups = [g for g in members(survey.shots).values() if len(g) >= PEOPLE_IN_SERIES] or [everyone]
    repeats = int(np.clip(len(everyone) // IMAGES_PER_SERIES, 1, MOST_SERIES))
    jobs = []
    for name in faults_of(trait)[0]:
        for _ in range(repeats):
            places = _one_of_each_identity(survey.shots, groups[rng.integers(len(groups))], rng)
            jobs.append((name, places, int(rng.integers(2**31))))
    task = partial(_series, extractor, trait, survey)
    return list(LOCAL.map(task, jobs, f"Spoiling {trait} images"))
