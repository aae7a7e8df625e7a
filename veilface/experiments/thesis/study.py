"""One run of the thesis: its data, its options, and the parts that experiments ask for."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np

from veilface.errors import ManifestError
from veilface.experiments.datasets import DataSet
from veilface.experiments.evaluation.cache import Cache, digest
from veilface.experiments.matchers.external import ExternalMatcher
from veilface.experiments.matchers.faces import Matcher, face_matcher
from veilface.experiments.matchers.pictures import Painter
from veilface.experiments.thesis import generators
from veilface.experiments.thesis.features import KEPT, ThesisFeatures
from veilface.experiments.thesis.methods import DefaultMethod, Method, ThesisMethod
from veilface.experiments.thesis.trial import Trial
from veilface.face.align import FaceInput
from veilface.manifest import Sample
from veilface.packs.pack import DEFAULT_PACK, ModelPack
from veilface.plumbing.workers import LOCAL, Workers

TRAINING_IMAGES = 1000  # of each trait, at most; the thesis tuned its DCGAN on as many
IRIS_VIEWS = ("whole eye", "unwrapped")


@dataclass(frozen=True)
class Options:
    """`veilface reproduce --help` describes each."""

    seed: int = 0
    pack: Path = DEFAULT_PACK
    tuning_steps: int = 400
    generators: dict[str, Path] = field(default_factory=dict)
    resnet: Path | None = None
    matcher: str = "dlib"
    matcher_input: FaceInput = field(default_factory=lambda: FaceInput(112, True, 127.5, 127.5))
    iris_matcher: str = "open-iris"
    open_iris: Path = Path(".venv-open-iris")
    open_iris_segmenter: str = ""
    brisque_svm: Path | None = None


class Study:
    """What an experiment's `run` is given.

    Attributes:
        trials: The references and probes of the left eyes, and those of the right eyes.
        second: The samples of a second data set, for experiment 1.
        default: veilface's own method. `thesis()` gives the thesis's.
        training_faces: Images of other people, to fit on; likewise `training_eyes`.
        painter: Gives a generator by its name, fine-tuning it on first use.
    """

    def __init__(
        self,
        data: DataSet,
        out: Path,
        options: Options,
        second: Sequence[Sample] = (),
        workers: Workers = LOCAL,
    ) -> None:
        self.data = data
        self.second = second
        self.out = out
        self.options = options
        self.seed = options.seed
        self.pack = ModelPack(options.pack)
        self.cache = Cache(out, workers)
        self.external = ExternalMatcher(out / "external", self.cache)
        self.default = DefaultMethod(self)
        rng = np.random.default_rng(self.seed)
        self.training_faces = data.training_images("face", TRAINING_IMAGES, rng)
        self.training_eyes = data.training_images("iris", TRAINING_IMAGES, rng)
        self.painter = cache(self._painter)
        self.trials: list[Trial] = []
        for eye in ("left", "right"):
            subjects = [subject for subject in data.subjects if subject.eye == eye]
            if len(subjects) >= 2:
                self.trials.append(Trial.of(eye, subjects))

    @cached_property
    def matcher(self) -> Matcher:
        """The ordinary face matcher. Raises UnavailableError if it is not installed."""
        options = self.options
        if options.matcher == "external":
            return self.external
        return face_matcher(options.matcher, options.matcher_input, self.pack, self.cache)

    @cached_property
    def features(self) -> ThesisFeatures:
        """Raises UnavailableError if the ImageNet weights cannot be had."""
        return ThesisFeatures(self.options.resnet, self.pack, self.cache)

    def thesis(self, generator: str = "tuned-dcgan", pca: bool = True) -> list[ThesisMethod]:
        """The thesis's method in each reading of it. The first two have separate face photos."""
        return [
            ThesisMethod(self, generator, view, shared, pca)
            for shared in (False, True)
            for view in IRIS_VIEWS
        ]

    def illustrated(self, generator: str = "tuned-dcgan") -> list[Method]:
        """The methods that draw different pictures: the thesis's two, and then veilface's."""
        return [*self.thesis(generator)[:2], self.default]

    def portraits(
        self, paths: Sequence[Path], size: int = generators.PICTURE_SIZE
    ) -> list[np.ndarray | None]:
        """Each photo's face, aligned as a generated one is; or None where it is refused."""
        task = partial(self.pack.extractor.portrait, size=size)
        kind = digest("portrait", self.pack.digest, size)
        found = self.cache.map(kind, task, paths, "Aligning faces", np.uint8)
        return [None if pixels is None else pixels.reshape(size, size, 3) for pixels in found]

    def _tuning_faces(self) -> np.ndarray:
        faces = [face for face in self.portraits(self.training_faces) if face is not None]
        if not faces:
            raise ManifestError("There are no usable training faces to fine-tune on. See --train.")
        return np.array(faces)

    def _painter(self, name: str) -> Painter:
        if name in self.options.generators:
            return Painter.from_file(self.options.generators[name], 2 * KEPT)
        return generators.painter(
            name, self._tuning_faces, self.options.tuning_steps, self.seed, self.cache
        )
