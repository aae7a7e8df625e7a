"""From a guessed code to a face image and an eye image, which are then shown to matchers.

veilface's quality gates are left out. They are no defence, since an attacker can polish a picture.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from veilface.demo import synthetic
from veilface.errors import CaptureError, UnavailableError
from veilface.experiments.audit.figures import Figure
from veilface.experiments.audit.people import People
from veilface.experiments.audit.target import FMRS, Target, as_codes, passing
from veilface.experiments.evaluation import perturb
from veilface.experiments.evaluation.cache import is_usable, stacked
from veilface.experiments.evaluation.metrics import threshold_at
from veilface.experiments.matchers.faces import EmbeddingMatcher, similarities
from veilface.experiments.matchers.iriscode import IrisCodeMatcher
from veilface.experiments.matchers.pictures import Painter
from veilface.fusion.code import join, unit
from veilface.iris.segment import segment
from veilface.packs.extractor import Attempt
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import load_eye
from veilface.plumbing.workers import LOCAL

MOST_SUBJECTS = 40
THRESHOLD_SUBJECTS = 200  # on whom the other systems' thresholds are set
PUBLIC_EYES = 300
EXAMPLES = 1500
CORRECTIONS = 3
CORRECTION_GAIN = 0.7
SAMPLES = ("same sample", "another sample")

Iamr = dict[str, dict[str, Figure]]  # by sample, and then by FMR
Judge = Callable[[np.ndarray, list[np.ndarray]], Iamr]  # from the faces' latents and the eyes


def _each(task: Callable, items: Sequence) -> list[np.ndarray | None]:
    """None where the task refuses an item."""
    results = LOCAL.map(Attempt(task), items)
    return [None if isinstance(result, CaptureError) else result for result in results]


class Inverse:
    """From half a code to an input that gives it: a linear fit, corrected by `encode`'s answers.

    Raises:
        UnavailableError: `encode` refuses too many of the examples for a fit to mean anything.
    """

    def __init__(self, encode: Callable[[np.ndarray], np.ndarray], examples: np.ndarray) -> None:
        self._encode = encode
        codes = stacked(_each(encode, list(examples)))
        usable = is_usable(codes)
        if usable.sum() <= codes.shape[1]:
            raise UnavailableError(
                f"the pack accepts only {usable.sum()} of the {len(examples)} images "
                "that the attack learns from."
            )
        self._map = np.linalg.lstsq(codes[usable], examples[usable], rcond=None)[0]

    def __call__(self, code: np.ndarray) -> np.ndarray:
        guess = code @ self._map
        for _ in range(CORRECTIONS):
            try:
                error = code - self._encode(guess)
            except CaptureError:
                break
            guess = guess + CORRECTION_GAIN * error @ self._map
        return guess


class Reconstruction:
    """Faces come from the DCGAN, and irises are painted into a rendered eye.

    Attributes:
        iris_control: IAMR against the IrisCode of the same steps from an unprotected, unwrapped
            iris. It shows that a painted eye can pass at all.
    """

    def __init__(self, people: People, pack: ModelPack, rng: np.random.Generator) -> None:
        self.iris_control: Iamr = {}
        self._pack = pack
        self._subjects = people.targets.subjects[:THRESHOLD_SUBJECTS]
        self._judges: dict[str, Judge] = {}
        self._painter = Painter(pack.files["generator.onnx"])

        eye = np.asarray(synthetic.eye(0))
        boundaries = segment(pack.networks["iris_segmenter"], eye)
        assert boundaries
        self._boundaries = boundaries
        self._paint_texture = perturb.texture_painter(eye, boundaries, pack.extractor.iris_input)

        self._to_texture = Inverse(self._texture_code, self._turned(people.public_eyes, rng))
        latents = unit(rng.normal(size=(EXAMPLES, pack.shape.length)))
        self._to_latent = Inverse(lambda latent: self._face_code(unit(latent)), latents)

    def add_other_systems(
        self, dlib: Callable[[], EmbeddingMatcher], iriscode: Callable[[], IrisCodeMatcher]
    ) -> list[str]:
        """Returns a line for each one that is not installed."""
        makers = {
            "dlib": lambda: self._face_judge(dlib()),
            "IrisCode": lambda: self._eye_judge(iriscode()),
        }
        skipped = []
        for name, make in makers.items():
            try:
                self._judges[name] = make()
            except UnavailableError as error:
                skipped.append(f"IAMR against {name}: {error}")
        return skipped

    def attack(self, target: Target, guesses: np.ndarray) -> dict[str, Iamr]:
        """IAMR in each system, of images made from the first guesses."""
        shape = self._pack.shape
        faces, irises = shape.halves(as_codes(guesses[:MOST_SUBJECTS], shape))
        latents = unit(stacked(_each(self._to_latent, list(faces))))
        textures = stacked(_each(self._to_texture, list(irises)))
        eyes = [self._eye_with(texture) for texture in textures]

        face_codes = stacked(_each(self._face_code, list(latents)), shape.face)
        iris_codes = stacked(_each(self._iris_code, eyes), shape.iris)
        codes = join(face_codes, iris_codes)
        found = {"the same system": {sample: target.iamr(codes, sample) for sample in SAMPLES}}
        for name, judge in self._judges.items():
            found[name] = judge(latents, eyes)
        return found

    def _centred_half(self, trait: str, image: np.ndarray) -> np.ndarray:
        """Whatever the image's quality."""
        return self._pack.centring.half(trait, self._pack.encode(trait, image).code)

    def _face_code(self, latent: np.ndarray) -> np.ndarray:
        return self._centred_half("face", self._painter.paint(latent))

    def _iris_code(self, eye: np.ndarray) -> np.ndarray:
        return self._centred_half("iris", eye)

    def _texture_code(self, texture: np.ndarray) -> np.ndarray:
        return self._pack.centring.half("iris", self._pack.texture_code(self._scaled(texture)))

    def _texture_of(self, eye: Path) -> np.ndarray:
        return self._pack.extractor.strip(load_eye(eye)).texture()

    def _scaled(self, texture: np.ndarray) -> np.ndarray:
        """With the shape and the mean contrast of a real strip."""
        return (texture / np.abs(texture).mean()).reshape(self._pack.extractor.iris_input.shape)

    def _eye_with(self, texture: np.ndarray) -> np.ndarray:
        return self._paint_texture(self._scaled(texture))

    def _turned(self, eyes: Sequence[Path], rng: np.random.Generator) -> np.ndarray:
        """EXAMPLES textures as rows: those of the eyes, each turned by many angles."""
        found = _each(self._texture_of, eyes[:PUBLIC_EYES])
        textures = [texture for texture in found if texture is not None]
        examples = []
        for number in range(EXAMPLES):
            texture = textures[number % len(textures)]
            examples.append(np.roll(texture, rng.integers(texture.shape[1]), axis=1).ravel())
        return np.array(examples)

    def _face_judge(self, matcher: EmbeddingMatcher) -> Judge:
        first = matcher.embeddings([subject.faces[0] for subject in self._subjects])
        second = matcher.embeddings([subject.faces[1] for subject in self._subjects])
        thresholds = _thresholds(similarities(first, second))

        def judge(latents: np.ndarray, eyes: list[np.ndarray]) -> Iamr:
            drawn = matcher.embeddings(self._painter.pictures(latents), first.shape[1])
            scores = [similarities(drawn, own[: len(drawn)]).diagonal() for own in (first, second)]
            return _iamr(scores, thresholds)

        return judge

    def _eye_judge(self, matcher: IrisCodeMatcher) -> Judge:
        first = [subject.irises[0] for subject in self._subjects]
        second = [subject.irises[1] for subject in self._subjects]
        thresholds = _thresholds(matcher.scores(second, first, np.arange(len(first))))
        references = list(zip(matcher.templates(first), matcher.templates(second), strict=True))

        def judge(latents: np.ndarray, eyes: list[np.ndarray]) -> Iamr:
            painted = _each(lambda eye: matcher.open_iris.encode(eye, self._boundaries), eyes)
            scores = matcher.compare(painted, references[: len(painted)])
            return _iamr(list(scores.T), thresholds)

        unprotected = [self._eye_with(self._texture_of(path)) for path in first[:MOST_SUBJECTS]]
        self.iris_control = judge(np.empty(0), unprotected)
        return judge


def _thresholds(scores: np.ndarray) -> dict[str, float]:
    """For each of FMRS, from a square of scores whose diagonal is mated."""
    is_non_mated = ~np.eye(len(scores), dtype=bool) & ~np.isnan(scores)
    return {label: threshold_at(scores[is_non_mated], fmr) for label, fmr in FMRS.items()}


def _iamr(by_sample: list[np.ndarray], thresholds: dict[str, float]) -> Iamr:
    pairs = zip(SAMPLES, by_sample, strict=True)
    return {sample: passing(scores, thresholds) for sample, scores in pairs}
