"""The thesis's features: an ImageNet ResNet-18, then whitened PCA or the first 50 numbers as they are."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from veilface.errors import ManifestError, UnavailableError
from veilface.experiments.evaluation.cache import Cache, digest, stacked
from veilface.fusion.code import HALF_LENGTH
from veilface.packs.extractor import Extractor
from veilface.packs.pack import ModelPack
from veilface.plumbing.images import load_eye
from veilface.plumbing.network import OnnxNetwork, run_on

HUB_ID = "timm/resnet18.tv_in1k"
SIZE, LENGTH = 224, 512


def _weights_file(folder: Path | None) -> Path:
    if folder:
        return folder / "model.safetensors"
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(HUB_ID, "model.safetensors"))
    except (OSError, ValueError) as error:  # the hub's errors derive from these
        raise UnavailableError(
            f"The Hugging Face hub did not give {HUB_ID} ({type(error).__name__}). "
            "Download it, and pass its folder to --resnet."
        ) from None


def _features(network: OnnxNetwork, extractor: Extractor, view: str, path: Path) -> np.ndarray:
    if view == "face":
        return run_on(network, extractor.portrait(path, SIZE))
    eye = load_eye(path)
    grey = eye.pixels
    if view == "unwrapped":
        strip = extractor.strip(eye)
        grey = np.where(strip.mask, strip.brightness, strip.brightness[strip.mask].mean())
    return run_on(
        network, np.dstack([cv2.resize(grey, (SIZE, SIZE), interpolation=cv2.INTER_AREA)] * 3)
    )


class ThesisFeatures:
    """A view is "face", "whole eye" or "unwrapped"."""

    def __init__(self, weights_folder: Path | None, pack: ModelPack, cache: Cache) -> None:
        def export() -> bytes:
            from veilface.experiments.thesis.imagenet import imagenet_onnx

            return imagenet_onnx(file)

        file = _weights_file(weights_folder)
        self._pack, self._cache, self._key = pack, cache, digest("imagenet", cache.key_of(file))
        self._network = OnnxNetwork(cache.blob(self._key, export))

    def of(self, view: str, paths: Sequence[Path]) -> np.ndarray:
        task = partial(_features, self._network, self._pack.extractor, view)
        kind = digest(self._key, self._pack.digest, view)
        return stacked(self._cache.map(kind, task, paths, f"ImageNet features: {view}"), LENGTH)

    def reduced(
        self, view: str, paths: Sequence[Path], training: Sequence[Path] | None
    ) -> np.ndarray:
        """50 numbers: by PCA fitted on `training`, or without that the first 50."""
        features = self.of(view, paths)
        if training is None:
            return features[:, :HALF_LENGTH]
        key = digest("pca", self._key, self._pack.digest, view, *map(self._cache.key_of, training))
        fitted = np.frombuffer(
            self._cache.blob(key, lambda: _pca(self.of(view, training), view).tobytes()), np.float64
        )
        mean, *basis = fitted.reshape(-1, LENGTH)
        # Rounded, so that a row's place in the matrix cannot change its last bits, and so its key in the cache.
        return ((features - mean) @ np.transpose(basis)).round(4).astype(np.float32)


def _pca(features: np.ndarray, view: str) -> np.ndarray:
    """The mean, then 50 axes scaled to give the unit variance that a generator expects."""
    features = features[~np.isnan(features[:, 0])].astype(np.float64)
    if len(features) <= HALF_LENGTH:
        raise ManifestError(
            f"PCA needs {HALF_LENGTH + 1} usable training images ({view}), and has {len(features)}. See --train."
        )
    _, spread, axes = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
    return np.vstack(
        [
            features.mean(axis=0),
            (axes * np.sqrt(len(features)) / spread.clip(1e-6)[:, None])[:HALF_LENGTH],
        ]
    )
