"""A matcher that runs elsewhere: one run exports images and pair lists, and the next imports their scores."""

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
    description = "an external matcher, whose scores were imported"

    def __init__(self, folder: Path, cache: Cache) -> None:
        self.folder, self._cache, self.waiting = folder, cache, list[Path]()

    def scores(self, probes: Sequence[Picture], references: Sequence[Picture]) -> np.ndarray:
        """NaN, with the pair list added to `waiting`, until its scores are there. Files are named by content."""
        probe_names, reference_names = self._export(probes), self._export(references)
        name = digest(*probe_names, "", *reference_names)[:12]
        pairs_file = self.folder / f"pairs-{name}.csv"
        scores_file = self.folder / f"scores-{name}.csv"
        if scores_file.exists():
            found = _read_scores(scores_file)
            try:
                rows = [
                    [found[r, p] if r and p else np.nan for r in reference_names]
                    for p in probe_names
                ]
            except KeyError as pair:
                raise ManifestError(f"{scores_file} has no row for the pair {pair}.") from None
            return np.array(rows, np.float32)
        with pairs_file.open("w") as file:
            file.write("reference,probe\n")
            file.writelines(f"{r},{p}\n" for p in probe_names for r in reference_names if r and p)
        self.waiting.append(pairs_file)
        return np.full((len(probes), len(references)), np.nan, np.float32)

    def _export(self, pictures: Sequence[Picture]) -> list[str]:
        (self.folder / "images").mkdir(mode=0o700, parents=True, exist_ok=True)
        return [self._export_one(picture) for picture in pictures]

    def _export_one(self, picture: Picture) -> str:
        if picture is None:
            return ""
        if not (
            file := self.folder / (name := f"images/{self._cache.key_of(picture)}.png")
        ).exists():
            try:
                Image.fromarray(pixels_of(picture)).save(file.with_suffix(".partial"), "PNG")
            except CaptureError:
                return ""
            file.with_suffix(".partial").replace(file)
        return name


def _read_scores(file: Path) -> dict[tuple[str, str], float]:
    """An empty score is a failure to compare."""
    scores = {}
    for row in read_table(file, COLUMNS):
        reference, probe, text = row.values
        try:
            score = float(text.replace(",", ".") or "nan")
        except ValueError:
            score = math.inf
        if math.isinf(score) or row.fault:
            raise ManifestError(
                f"{file}, line {row.line}: {row.fault or f'{text!r} is not a score'}."
            )
        scores[reference.replace("\\", "/"), probe.replace("\\", "/")] = score
    return scores
