"""From a guessed code on to a face image and an eye image, which are then shown to this system and to others."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from veilface.demo import synthetic
from veilface.errors import CaptureError, UnavailableError
from veilface.experiments.audit.figures import Figure, share
from veilface.experiments.audit.people import People
from veilface.experiments.audit.target import FMRS, Target, as_codes
from veilface.experiments.evaluation import perturb
from veilface.experiments.evaluation.cache import stacked
from veilface.experiments.evaluation.metrics import threshold_at
from veilface.experiments.matchers.faces import EmbeddingMatcher, similarities
from veilface.experiments.matchers.iriscode import IrisCodeMatcher
from veilface.experiments.matchers.pictures import Painter
from veilface.fusion.code import CODE_LENGTH, HALF_LENGTH, halves, join, unit
from veilface.iris.segment import segment
from veilface.iris.unwrap import IrisInput
from veilface.packs.extractor import Attempt
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import load_eye
from veilface.plumbing.workers import LOCAL

MOST_SUBJECTS = 40
EXAMPLES = 1500
CORRECTIONS = 3
SAMPLES = {"same sample": 0, "another sample": 1}


def _each(task: Callable, items: Sequence) -> list[np.ndarray | None]:
    return [
        None if isinstance(found, CaptureError) else found
        for found in LOCAL.map(Attempt(task), items)
    ]


class Inverse:
    """From half a code to the input that gives it: a linear fit, then corrections by the extractor's own answers."""

    def __init__(self, encode: Callable[[np.ndarray], np.ndarray], examples: np.ndarray) -> None:
        self._encode, codes = encode, stacked(_each(encode, list(examples)), HALF_LENGTH)
        usable = ~np.isnan(codes[:, 0])
        self._map = np.linalg.lstsq(codes[usable], examples[usable], rcond=None)[0]

    def __call__(self, code: np.ndarray) -> np.ndarray:
        guess = code @ self._map
        for _ in range(CORRECTIONS):
            try:
                guess = guess + 0.7 * (code - self._encode(guess)) @ self._map
            except CaptureError:
                break
        return guess


class Reconstruction:
    """Faces come from the DCGAN, and irises are painted into a rendered eye."""

    def __init__(self, people: People, pack: ModelPack, rng: np.random.Generator) -> None:
        self._pack, self._painter = pack, Painter(pack.files["generator.onnx"])
        self._eye = np.asarray(synthetic.eye(0))
        found = segment(pack.networks["iris_segmenter"], self._eye)
        assert found
        self._found, self._paint_iris = (
            found,
            perturb.texture_painter(self._eye, found, pack.extractor.iris_input),
        )
        strips = _each(
            lambda path: pack.extractor.strip(load_eye(path)).texture(), people.public_eyes[:300]
        )
        usable = [strip for strip in strips if strip is not None]
        turned = [
            np.roll(usable[n % len(usable)], rng.integers(IrisInput().shape[1]), 1).ravel()
            for n in range(EXAMPLES)
        ]
        self._texture = Inverse(
            lambda texture: pack.texture_code(_scaled(texture)), np.array(turned)
        )
        latents = unit(rng.normal(size=(EXAMPLES, CODE_LENGTH)))
        self._latent = Inverse(
            lambda latent: pack.face_code(self._painter.paint(unit(latent))), latents
        )
        self.iris_control: dict[str, dict[str, Figure]] = {}
        self._others: dict[
            str, Callable[[np.ndarray, list[np.ndarray]], dict[str, dict[str, Figure]]]
        ] = {}
        self._subjects, self.skipped = people.targets.subjects[:200], list[str]()

    def add_other_systems(
        self, dlib: Callable[[], EmbeddingMatcher], iriscode: Callable[[], IrisCodeMatcher]
    ) -> None:
        for name, prepare in [
            ("dlib", lambda: self._faces_to(dlib())),
            ("IrisCode", lambda: self._eyes_to(iriscode())),
        ]:
            try:
                self._others[name] = prepare()
            except UnavailableError as error:
                self.skipped.append(f"IAMR against {name}: {error}")

    def attack(
        self, target: Target, guesses: np.ndarray
    ) -> dict[str, dict[str, dict[str, Figure]]]:
        """IAMR by system, sample and FMR."""
        faces, irises = halves(as_codes(guesses[:MOST_SUBJECTS]))
        latents = unit(stacked(_each(self._latent, list(faces))))
        eyes = [
            self._paint_iris(_scaled(texture))
            for texture in stacked(_each(self._texture, list(irises)))
        ]
        face_codes = stacked(
            _each(self._pack.face_code, list(map(self._painter.paint, latents))), HALF_LENGTH
        )
        codes = join(face_codes, stacked(_each(self._pack.iris_code, eyes), HALF_LENGTH))
        own = {sample: target.iamr(codes, sample) for sample in SAMPLES}
        return {"the same system": own} | {
            name: judge(latents, eyes) for name, judge in self._others.items()
        }

    def _images(self, trait: str) -> list[list[Path]]:
        return [
            [getattr(subject, trait)[number] for subject in self._subjects]
            for number in SAMPLES.values()
        ]

    def _faces_to(self, matcher: EmbeddingMatcher) -> Callable:
        references = list(map(matcher.embeddings, self._images("faces")))
        judge = partial(_iamr, _thresholds(similarities(*references)))

        def attack(latents: np.ndarray, eyes: list[np.ndarray]) -> dict[str, dict[str, Figure]]:
            found = matcher.embeddings(self._painter.pictures(latents), references[0].shape[1])
            return judge([similarities(found, own[: len(found)]).diagonal() for own in references])

        return attack

    def _eyes_to(self, matcher: IrisCodeMatcher) -> Callable:
        first, second = self._images("irises")
        judge = partial(_iamr, _thresholds(matcher.scores(second, first, np.arange(len(first)))))
        references = list(zip(matcher.templates(first), matcher.templates(second), strict=True))

        def attack(latents: np.ndarray, eyes: list[np.ndarray]) -> dict[str, dict[str, Figure]]:
            found = _each(lambda eye: matcher.open_iris.encode(eye, self._found), eyes)
            return judge(list(matcher.compare(found, references[: len(found)]).T))

        # The weak scheme for this attack: the unwrapped iris itself, stored with no protection.
        strips = [
            self._pack.extractor.strip(load_eye(path)).texture() for path in first[:MOST_SUBJECTS]
        ]
        self.iris_control = attack(
            np.empty(0), [self._paint_iris(_scaled(strip)) for strip in strips]
        )
        return attack


def _scaled(texture: np.ndarray) -> np.ndarray:
    return (texture / np.abs(texture).mean()).reshape(IrisInput().shape)


def _thresholds(scores: np.ndarray) -> dict[str, float]:
    non_mated = scores[~np.eye(len(scores), dtype=bool) & ~np.isnan(scores)]
    return {label: threshold_at(non_mated, fmr) for label, fmr in FMRS.items()}


def _iamr(
    thresholds: dict[str, float], by_sample: list[np.ndarray]
) -> dict[str, dict[str, Figure]]:
    return {
        sample: {label: share(scores >= thresholds[label], fmr) for label, fmr in FMRS.items()}
        for sample, scores in zip(SAMPLES, by_sample, strict=True)
    }
