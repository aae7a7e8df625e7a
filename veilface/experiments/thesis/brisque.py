"""BRISQUE, from pyiqa."""

from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from veilface.errors import ModelPackError, UnavailableError
from veilface.experiments.evaluation.cache import Cache, Keyed, digest, stacked

HUB_ID, HUB_FILE = "chaofengc/IQA-PyTorch-Weights", "brisque_svm_weights.pth"
FEATURES = 36


def _download() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(HUB_ID, HUB_FILE))
    except (OSError, ValueError) as error:  # the hub's errors derive from these
        raise UnavailableError(
            f"The Hugging Face hub did not give {HUB_FILE} of {HUB_ID} ({type(error).__name__}). "
            "Pass that file, or a BRISQUE model in libsvm's text format, to --brisque-svm."
        ) from None


@dataclass(frozen=True)
class _Scorer:
    file: Path

    @cached_property
    def _model(self) -> dict[str, Any]:
        import torch

        if self.file.suffix == ".pth":  # pyiqa's own loader would run any code in the file
            return dict(
                zip(("sv_coef", "sv"), torch.load(self.file, weights_only=True), strict=True)
            )
        try:
            head, body = self.file.read_text().split("\nSV\n")
            settings = dict(line.split(maxsplit=1) for line in head.splitlines())
            rows = [
                [float(cell.rpartition(":")[2]) for cell in line.split()]
                for line in body.splitlines()
            ]
            coefficients, vectors = torch.tensor(rows).split([1, FEATURES], dim=1)
            return {
                "sv_coef": coefficients[:, 0],
                "sv": vectors,
                **{k: float(settings[k]) for k in ("gamma", "rho")},
            }
        except (ValueError, KeyError, RuntimeError):
            raise ModelPackError(
                f"{self.file} is not a libsvm model of BRISQUE's {FEATURES} features."
            ) from None

    def __call__(self, picture: Keyed) -> np.ndarray:
        import torch
        from pyiqa.archs.brisque_arch import brisque

        try:
            return brisque(
                torch.tensor(picture.value).permute(2, 0, 1)[None] / 255, **self._model
            ).numpy()
        except AssertionError:  # how pyiqa refuses a flat picture
            return np.array([np.nan])


class Brisque:
    def __init__(self, svm: Path | None, cache: Cache) -> None:
        if not find_spec("pyiqa"):
            raise UnavailableError(
                "pyiqa is not installed. In veilface's folder, run: pip install '.[quality]'"
            )
        self._scorer, self._cache = _Scorer(svm or _download()), cache

    def scores(self, pictures: list[np.ndarray | None]) -> np.ndarray:
        items = [
            Keyed(digest(picture.tobytes()), picture) for picture in pictures if picture is not None
        ]
        kind = digest("brisque", self._cache.key_of(self._scorer.file))
        found = stacked(self._cache.map(kind, self._scorer, items, "BRISQUE")).ravel()
        return found[np.isfinite(found)]
