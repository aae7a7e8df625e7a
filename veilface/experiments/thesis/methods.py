"""The two methods that run side by side: the thesis as published, and veilface's default."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from veilface.experiments.evaluation.cache import centred_halves, digest, half_codes, stacked
from veilface.experiments.matchers.pictures import Painter, Picture, pixels_of
from veilface.experiments.thesis.trial import Pair, Trial
from veilface.fusion.code import join
from veilface.fusion.decision import Scores, compare
from veilface.fusion.rotation import rotation
from veilface.plumbing.network import run_on

if TYPE_CHECKING:
    from veilface.experiments.thesis.study import Study


class Method(Protocol):
    """A way from a face and an iris to a stored picture, and to scores."""

    @property
    def name(self) -> str: ...

    def adapt(self, trial: Trial) -> Trial:
        """The trial as this method runs it."""

    def pictures(self, pairs: Sequence[Pair]) -> list[Picture]:
        """The face that would be stored for each pair."""

    def scores(self, trial: Trial) -> np.ndarray:
        """Probes x references."""


@dataclass(frozen=True)
class ThesisMethod:
    """No key: the code drives a generator, and an ordinary matcher compares what that draws."""

    study: "Study"
    generator: str
    iris_view: str
    shared_face: bool = False
    pca: bool = True

    @property
    def name(self) -> str:
        words = ["thesis", self.iris_view]
        if self.shared_face:
            words.append("shared face")
        if not self.pca:
            words.append("no PCA")
        return ", ".join(words)

    def adapt(self, trial: Trial) -> Trial:
        return trial.with_shared_face() if self.shared_face else trial

    def pictures(self, pairs: Sequence[Pair]) -> list[Picture]:
        study = self.study
        faces, irises = zip(*pairs, strict=True)
        training_faces = study.training_faces if self.pca else None
        training_eyes = study.training_eyes if self.pca else None
        face = study.features.reduced("face", faces, training_faces)
        iris = study.features.reduced(self.iris_view, irises, training_eyes)
        return study.painter(self.generator).pictures(np.c_[face, iris])

    def scores(self, trial: Trial) -> np.ndarray:
        probes = self.pictures(trial.probes)
        references = self.pictures(trial.references)
        return self.study.matcher.scores(probes, references)


class DefaultMethod:
    """A gallery's steps. Each record's rotation comes from the study's seed, so that runs agree."""

    name = "veilface default"

    def __init__(self, study: "Study") -> None:
        self._seed = study.seed
        self._pack = study.pack
        self._cache = study.cache
        self._painter = Painter(study.pack.files["generator.onnx"])

    def adapt(self, trial: Trial) -> Trial:
        return trial

    def half_codes(self, trait: str, paths: Sequence[Path]) -> np.ndarray:
        """Of "face" or "iris", centred, so that the product of two is that trait's score."""
        return centred_halves(self._cache, self._pack, trait, paths)

    def codes(self, pairs: Sequence[Pair]) -> np.ndarray:
        """As they are stored: not centred."""
        faces, irises = zip(*pairs, strict=True)
        face = half_codes(self._cache, self._pack, "face", faces)
        iris = half_codes(self._cache, self._pack, "iris", irises)
        return join(face, iris)

    def _rotation(self, pair: Pair) -> np.ndarray:
        seed = digest("rotation", self._seed, *map(self._cache.key_of, pair))
        return rotation(seed.encode(), self._pack.shape.length)

    def pictures(
        self, pairs: Sequence[Pair], records: Sequence[Pair] | None = None
    ) -> list[Picture]:
        """With `records`, probe surrogates: each pair is drawn under that record's rotation."""
        codes = zip(records or pairs, self.codes(pairs), strict=True)
        latents = [self._rotation(record) @ code for record, code in codes]
        return self._painter.pictures(np.array(latents))

    def _read_back(self, pairs: Sequence[Pair]) -> np.ndarray:
        """The code that the reader finds in each pair's surrogate."""
        codes: list[np.ndarray | None] = []
        for pair, picture in zip(pairs, self.pictures(pairs), strict=True):
            if picture is None:
                codes.append(None)
            else:
                latent = run_on(self._pack.networks["reader"], pixels_of(picture))
                codes.append(latent @ self._rotation(pair))
        return stacked(codes, self._pack.shape.length)

    def trait_scores(self, trial: Trial) -> Scores:
        """Probes x references for each trait, as the pack's rule takes them."""
        probes = self._pack.centring(self.codes(trial.probes))
        references = self._pack.centring(self._read_back(trial.references))
        return compare(probes, references, self._pack.shape)

    def scores(self, trial: Trial) -> np.ndarray:
        return self.trait_scores(trial).fused
