"""A matcher that runs elsewhere: one run exports images and pairs, and the next reads scores."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from veilface.errors import CaptureError, ManifestError
from veilface.experiments.evaluation.cache import Cache, digest
from veilface.experiments.matchers.pictures import Picture, pixels_of
from veilface.plumbing.table import read_table

COLUMNS = ("reference", "probe", "score")


class ExternalMatcher:
    """Exchanges files through `folder`. They are named by their content."""

    description = "an external matcher, whose scores were imported"

    def __init__(self, folder: Path, cache: Cache) -> None:
        self.folder = folder
        self.waiting: list[Path] = []  # lists of pairs that have no scores yet
        self._cache = cache

    def scores(self, probes: Sequence[Picture], references: Sequence[Picture]) -> np.ndarray:
        """Probes x references. Until their scores are there, all NaN, and `waiting` grows.

        Raises:
            ManifestError: The file of scores lacks a pair, or holds something that is no score.
        """
        (self.folder / "images").mkdir(mode=0o700, parents=True, exist_ok=True)
        probe_names = [self._export(picture) for picture in probes]
        reference_names = [self._export(picture) for picture in references]
        name = digest(*probe_names, "", *reference_names)[:12]
        pairs = (
            (row, column, reference, probe)
            for row, probe in enumerate(probe_names)
            for column, reference in enumerate(reference_names)
            if reference and probe
        )
        scores = np.full((len(probes), len(references)), np.nan, np.float32)

        scores_file = self.folder / f"scores-{name}.csv"
        if not scores_file.exists():
            pairs_file = self.folder / f"pairs-{name}.csv"
            with pairs_file.open("w") as file:
                file.write("reference,probe\n")
                file.writelines(f"{reference},{probe}\n" for _, _, reference, probe in pairs)
            self.waiting.append(pairs_file)
            return scores

        given = _read_scores(scores_file)
        for row, column, reference, probe in pairs:
            if (reference, probe) not in given:
                raise ManifestError(f"{scores_file} has no row for the pair {reference, probe}.")
            scores[row, column] = given[reference, probe]
        return scores

    def _export(self, picture: Picture) -> str:
        """The name of the picture's file, or nothing if there is no picture."""
        if picture is None:
            return ""
        name = f"images/{self._cache.key_of(picture)}.png"
        file = self.folder / name
        if not file.exists():
            try:
                pixels = pixels_of(picture)
            except CaptureError:
                return ""
            partial = file.with_suffix(".partial")
            Image.fromarray(pixels).save(partial, "PNG")
            partial.replace(file)
        return name


def _read_scores(file: Path) -> dict[tuple[str, str], float]:
    """By reference and probe. An empty score is a failure to compare."""
    scores = {}
    for row in read_table(file, COLUMNS):
        reference, probe, text = row.values
        try:
            score = float(text.replace(",", ".") or "nan")
        except ValueError:
            score = math.inf
        if row.fault or math.isinf(score):
            fault = row.fault or f"{text!r} is not a score"
            raise ManifestError(f"{file}, line {row.line}: {fault}.")
        scores[reference.replace("\\", "/"), probe.replace("\\", "/")] = score
    return scores
