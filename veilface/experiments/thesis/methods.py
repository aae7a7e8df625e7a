"""The two methods that run side by side: the thesis as published, and veilface's default."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from veilface.experiments.evaluation.cache import digest, half_codes, stacked
from veilface.experiments.matchers.pictures import Painter, Picture, pixels_of
from veilface.experiments.thesis.trial import Pair, Trial
from veilface.fusion.code import CODE_LENGTH, join
from veilface.fusion.decision import Scores, compare
from veilface.fusion.rotation import rotation
from veilface.plumbing.network import run_on

if TYPE_CHECKING:
    from veilface.experiments.thesis.study import Study


class Method(Protocol):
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
    """No key: the code goes straight into a generator, and an ordinary matcher compares what it draws."""

    study: "Study"
    generator: str
    iris_view: str
    shared_face: bool = False
    pca: bool = True

    @property
    def name(self) -> str:
        return ", ".join(
            ["thesis", self.iris_view]
            + ["shared face"] * self.shared_face
            + ["no PCA"] * (not self.pca)
        )

    def adapt(self, trial: Trial) -> Trial:
        return trial.with_shared_face() if self.shared_face else trial

    def pictures(self, pairs: Sequence[Pair]) -> list[Picture]:
        study, (faces, irises) = self.study, zip(*pairs, strict=True)
        face = study.features.reduced("face", faces, study.training_faces if self.pca else None)
        iris = study.features.reduced(
            self.iris_view, irises, study.training_eyes if self.pca else None
        )
        return study.painter(self.generator).pictures(np.c_[face, iris])

    def scores(self, trial: Trial) -> np.ndarray:
        return self.study.matcher.scores(
            self.pictures(trial.probes), self.pictures(trial.references)
        )


class DefaultMethod:
    """A gallery's steps, with each record's rotation drawn from the study's seed, so that runs agree."""

    name = "veilface default"

    def __init__(self, study: "Study") -> None:
        self._study, self._painter = study, Painter(study.pack.files["generator.onnx"])

    def adapt(self, trial: Trial) -> Trial:
        return trial

    def half_codes(self, trait: str, paths: Sequence[Path]) -> np.ndarray:
        return half_codes(self._study.cache, self._study.pack, trait, paths)

    def codes(self, pairs: Sequence[Pair]) -> np.ndarray:
        faces, irises = zip(*pairs, strict=True)
        return join(self.half_codes("face", faces), self.half_codes("iris", irises))

    def _rotation(self, pair: Pair) -> np.ndarray:
        return rotation(
            digest("rotation", self._study.seed, *map(self._study.cache.key_of, pair)).encode()
        )

    def pictures(
        self, pairs: Sequence[Pair], records: Sequence[Pair] | None = None
    ) -> list[Picture]:
        """With `records`, probe surrogates: each pair is drawn under that record's rotation."""
        rotations = map(self._rotation, records or pairs)
        return self._painter.pictures(
            np.array([r @ code for r, code in zip(rotations, self.codes(pairs), strict=True)])
        )

    def trait_scores(self, trial: Trial) -> Scores:
        reader, stored = self._study.pack.networks["reader"], self.pictures(trial.references)
        read = [
            None if picture is None else run_on(reader, pixels_of(picture)) @ self._rotation(pair)
            for picture, pair in zip(stored, trial.references, strict=True)
        ]
        return compare(self.codes(trial.probes), stacked(read, CODE_LENGTH))

    def scores(self, trial: Trial) -> np.ndarray:
        return self.trait_scores(trial).fused
